import { setTimeout as sleep } from "node:timers/promises"
import { expect, it } from "vitest"
import { until } from "../support/hosts/wait.ts"
import { messagesIn, resultJson } from "../support/script.ts"
import type { Stage } from "../support/stages.ts"
import { join } from "./delivery.ts"

/** What every host, real or fake, must do with tasks. */
export function taskContract(current: () => Stage): void {
  const mailAbout = async (id: string) =>
    (await current().alice("history", { taskId: id })).messages.filter((message) => message.id !== id)
  const give = (to: string, body: string, more: object = {}) => current().send(to, body, { kind: "task", ...more })
  /** The steer is in the harness's hands, so the turn cannot end without it. */
  async function steered(sending: Promise<{ id: string }>) {
    const { id } = await sending
    await until("the steer to be handed over", async () => (await current().message(id)).state !== "queued")
    await sleep(200)
    return id
  }

  it("answers an ask with the final text of a turn of its own, and does not mail it as well", async () => {
    const stage = current()
    const worker = await join(stage, "Worker")
    const hold = await worker.busy()
    const before = await stage.send(worker.id, "before")
    const body = stage.script.plan({ text: "Forty-two." })
    const asking = stage.alice("ask", { to: worker.id, body })
    await until(
      "the task to wait",
      async () => (await stage.alice("history", { with: worker.id })).messages.length === 2,
    )
    const after = await stage.send(worker.id, "after")
    hold.release()
    const result = await asking
    expect(result).toMatchObject({ outcome: "answered", answer: "Forty-two." })
    for (const { id } of [before, after]) await stage.reaches(id, "accepted")
    expect(await worker.turns()).toEqual([[hold.mark], ["before"], [body], ["after"]])
    expect((await stage.alice("inbox")).messages.filter(({ replyTo }) => replyTo === result.id)).toEqual([])
  })

  it("takes an explicit reply as the answer, and then not the final text", async () => {
    const stage = current()
    const worker = await join(stage, "Explicit")
    const hold = stage.script.hold()
    const asking = stage.alice("ask", { to: worker.id, body: hold.mark })
    const [task] = messagesIn((await stage.script.heard(hold.mark)).text)
    hold.release({ tool: "relay_send", args: { to: "alice", body: "My reply.", replyTo: task?.id } })
    expect(await asking).toMatchObject({ outcome: "answered", answer: "My reply." })
    await worker.is("idle")
    await sleep(300)
    expect(await mailAbout(task?.id ?? "")).toMatchObject([{ body: "My reply." }])
  })

  it("gives the asker the real result of a worker that had to wait for a subtask", async () => {
    const stage = current()
    const [middle, last] = [await join(stage, "Middle"), await join(stage, "Last")]
    const subtask = stage.script.hold()
    const task = await give(
      middle.id,
      stage.script.plan(
        { tool: "relay_ask", args: { to: last.id, body: subtask.mark, timeoutMs: 50 } },
        { text: "Waiting for Last." },
      ),
    )
    expect(await stage.taskIs(task.id, "waiting")).toMatchObject({
      progress: "Waiting for Last.",
      reason: expect.stringContaining(last.id),
    })
    expect((await stage.operator("tasks")).tasks.find(({ to }) => to === last.id)).toMatchObject({ parent: task.id })
    expect(
      await stage.alice("ask", { to: middle.id, body: stage.script.plan({ text: "Another answer." }) }),
    ).toMatchObject({ answer: "Another answer." })

    const resumed = stage.script.next(middle.nativeId, { text: "Last says 7." })
    await subtask.started
    subtask.release({ text: "Seven." })
    expect(await stage.replyTo(task.id)).toMatchObject({
      kind: "complete",
      body: "Last says 7.",
      progress: "Waiting for Last.",
    })
    expect((await resumed).text).toContain(`You still owe "alice" the answer to task "${task.id}"`)
  })

  it("hands a worker's question to its asker once, and then the result", async () => {
    const stage = current()
    const worker = await join(stage, "Curious")
    const body = stage.script.plan(
      { tool: "relay_ask", args: { to: "alice", body: "Which branch?" } },
      ({ toolResult }) => ({
        text: `Reviewed ${resultJson(toolResult).answer}.`,
      }),
    )
    const asked = await stage.alice("ask", { to: worker.id, body })
    expect(asked).toMatchObject({ outcome: "pending", state: "needs_input", question: { body: "Which branch?" } })
    await stage.send(worker.id, "main", { replyTo: asked.question.id })
    expect(await stage.outcomeOf(asked.id)).toMatchObject({ state: "answered", answer: "Reviewed main." })
    expect((await stage.alice("inbox")).messages.filter(({ taskId }) => taskId === asked.id)).toEqual([])
  })

  it("keeps a task open while its question is, also past the end of the turn", async () => {
    const stage = current()
    const worker = await join(stage, "Patient")
    const task = await give(
      worker.id,
      stage.script.plan(
        { tool: "relay_ask", args: { to: "alice", body: "Which file?", timeoutMs: 0 } },
        { text: "I have asked." },
      ),
    )
    const question = await until("the question", async () =>
      (await stage.alice("inbox", { waitMs: 1000 })).messages.find((mail) => mail.question),
    )
    await until("the turn to end", async () => (await stage.taskIs(task.id, "needs_input")).progress)
    await stage.send(worker.id, stage.script.plan({ text: "It is fine." }), { replyTo: question.id })
    expect(await stage.outcomeOf(task.id)).toMatchObject({ answer: "It is fine." })
  })

  it("gives a task that is steered in a turn and an answer of its own", async () => {
    const stage = current()
    const worker = await join(stage, "Twice asked")
    const hold = stage.script.hold()
    const first = await give(worker.id, hold.mark)
    await hold.started
    const second = await give(worker.id, stage.script.plan({ text: "Second." }), { mode: "steer" })
    await sleep(200)
    hold.release({ text: "First." })
    const { tasks } = await stage.alice("wait", { ids: [first.id, second.id] })
    expect(tasks.map(({ answer }) => answer)).toEqual(["First.", "Second."])
  })

  it("never lets the reply to its asker's remark replace a task's answer", async () => {
    const stage = current()
    const worker = await join(stage, "Remarked")
    const hold = stage.script.hold()
    const task = await give(worker.id, hold.mark)
    await hold.started
    await steered(stage.send(worker.id, stage.script.plan({ text: "Noted." }), { mode: "steer" }))
    const report = stage.script.next(worker.nativeId, { text: "The answer, again." })
    hold.release({ text: "The answer." })
    const { answer } = await stage.outcomeOf(task.id)
    // Codex drops an answer that is in flight when input comes, so the worker is asked for it.
    if (answer === "The answer, again.") expect((await report).text).toContain('kind="reminder"')
    else expect(answer).toBe("The answer.\n\nNoted.")
  })

  it("asks for a report, in a turn of its own, when another sender shared the task's turn", async () => {
    const stage = current()
    const worker = await join(stage, "Shared")
    const hold = stage.script.hold()
    const task = await give(worker.id, hold.mark)
    await hold.started
    await steered(
      stage.bob("send", { to: worker.id, body: stage.script.plan({ text: "A private answer." }), mode: "steer" }),
    )
    const reminded = stage.script.next(worker.nativeId, { text: "My report." })
    hold.release()
    expect(await stage.outcomeOf(task.id)).toMatchObject({ state: "answered", answer: "My report." })
    expect(messagesIn((await reminded).text)).toMatchObject([{ kind: "reminder", replyTo: task.id }])
    expect(JSON.stringify(await mailAbout(task.id))).not.toContain("private")
  })

  it("passes on nothing of a turn that its person shared, and leaves the task open", async () => {
    const stage = current()
    const worker = await join(stage, "Hinted")
    const hold = stage.script.hold()
    const task = await give(worker.id, hold.mark)
    await hold.started
    await worker.steer(stage.script.plan({ text: "A private answer." }))
    await sleep(200)
    hold.release()
    const waiting = await stage.taskIs(task.id, "waiting")
    expect([waiting.reason, waiting.progress]).toEqual([expect.stringContaining("user is writing"), undefined])
    await stage.alice("cancel", { id: task.id })
  })

  it("takes a queued task out of the queue when the worker finds it and replies", async () => {
    const stage = current()
    const worker = await join(stage, "Eager")
    const hold = await worker.busy()
    const task = await give(worker.id, "Never delivered")
    hold.release({ tool: "relay_send", args: { to: "alice", replyTo: task.id, body: "Found it." } })
    expect(await stage.outcomeOf(task.id)).toMatchObject({ answer: "Found it." })
    await stage.reaches((await stage.send(worker.id, "next")).id, "accepted")
    expect((await worker.turns()).flat()).toEqual([hold.mark, "next"])
  })

  it("fails at most two tasks while the worker's turns fail, and answers the rest afterwards", async () => {
    const stage = current()
    const worker = await join(stage, "Outage")
    let isDown = true
    const work = () => (isDown ? { fail: "scripted failure", status: 402 } : { text: "Back." })
    for (let turn = 0; turn < 40; turn++) void stage.script.next(worker.nativeId, work)
    const ids = []
    for (let count = 0; count < 20; count++) ids.push((await give(worker.id, `Task ${count}`)).id)
    expect((await stage.taskIs(ids[2], "waiting")).reason).toMatch(/turns are failing.*scripted failure/)
    expect((await stage.taskIs(ids[3], "queued")).reason).toMatch(/turns failed.*scripted failure/)
    isDown = false
    await stage.operator("drain")
    const { tasks } = await stage.alice("wait", { ids })
    expect(tasks.map(({ state }) => state)).toEqual(ids.map((_, index) => (index < 2 ? "failed" : "answered")))
  })

  it("lets a lead give three tasks and wait for all in one call", async () => {
    const stage = current()
    const [lead, ...workers] = await Promise.all(
      ["Lead", "One", "Two", "Three"].map((title) => join(stage, `Team ${title}`)),
    )
    const gives = workers.map(({ id }, index) => ({
      tool: "relay_send",
      args: { to: id, kind: "task", body: stage.script.plan({ text: `Part ${index}` }) },
    }))
    const body = stage.script.plan(...gives, { tool: "relay_wait", args: {} }, ({ toolResult }) => ({
      text: resultJson(toolResult)
        .tasks.map(({ answer }) => answer)
        .join(", "),
    }))
    expect(await stage.alice("ask", { to: lead.id, body })).toMatchObject({ answer: "Part 0, Part 1, Part 2" })
    await sleep(300)
    expect(await lead.turns()).toEqual([[body]])
  })

  it("gives one failed notice with the cause when the worker fails or is stopped", async () => {
    const stage = current()
    const worker = await join(stage, "Unlucky")
    const failed = await stage.alice("ask", { to: worker.id, body: stage.script.plan({ fail: "scripted failure" }) })
    expect(failed).toMatchObject({ outcome: "failed", reason: expect.stringContaining("scripted failure") })

    const hold = stage.script.hold()
    const task = await stage.send(worker.id, hold.mark, { kind: "task" })
    await hold.started
    await worker.stop()
    expect(await stage.replyTo(task.id)).toMatchObject({
      kind: "failed",
      mode: "followup",
      body: expect.stringContaining("interrupted"),
    })
    expect([await mailAbout(failed.id), await mailAbout(task.id)].map((mail) => mail.length)).toEqual([1, 1])
  })

  it("returns pending at the timeout, and mails the answer once", async () => {
    const stage = current()
    const worker = await join(stage, "Slow")
    const hold = stage.script.hold()
    const { id, outcome } = await stage.alice("ask", { to: worker.id, body: hold.mark, timeoutMs: 300 })
    expect(outcome).toBe("pending")
    hold.release({ text: "Late." })
    expect(await stage.replyTo(id)).toMatchObject({ kind: "complete", body: "Late." })
    expect(await mailAbout(id)).toHaveLength(1)
  })

  it("cancels a waiting task, and interrupts only the turn that a task started", async () => {
    const stage = current()
    const worker = await join(stage, "Cancelled")
    const users = await worker.busy()
    const waiting = await stage.send(worker.id, "never", { kind: "task" })
    expect(await stage.alice("cancel", { id: waiting.id })).toMatchObject({ result: "discarded" })
    users.release()
    await worker.is("idle")

    const hold = stage.script.hold()
    const running = await give(worker.id, hold.mark)
    await hold.started
    await expect(stage.bob("cancel", { id: running.id })).rejects.toThrow(/no message/)
    expect(await stage.alice("cancel", { id: running.id })).toMatchObject({ result: "interrupted" })
    await stage.reaches((await stage.send(worker.id, "next")).id, "accepted")
    expect(await worker.turns()).toEqual([[users.mark], [hold.mark], ["next"]])
    expect(await mailAbout(running.id)).toEqual([])
  })

  it("steers, and does not stop, a cancelled task's turn that holds another sender's input", async () => {
    const stage = current()
    const worker = await join(stage, "Half cancelled")
    const [own, bobs] = [stage.script.hold(), stage.script.hold()]
    const task = await give(worker.id, own.mark)
    await own.started
    await steered(stage.bob("send", { to: worker.id, body: bobs.mark, mode: "steer" }))
    own.release()
    await bobs.started
    await stage.alice("cancel", { id: task.id })
    const notice = await until("the worker to be told", async () =>
      (await mailAbout(task.id)).find(({ state }) => state !== "queued"),
    )
    expect(notice).toMatchObject({ to: worker.id, mode: "steer", body: expect.stringContaining("Stop working") })
    await sleep(200)
    bobs.release()
    await stage.reaches(notice.id, "accepted")
    expect(await worker.turns()).toEqual([[own.mark, bobs.mark, notice.body]])
  })

  it("tells the asker and the waiting worker when the operator cancels, and cancels the subtask", async () => {
    const stage = current()
    const [middle, last] = [await join(stage, "Cancelled middle"), await join(stage, "Cancelled last")]
    const subtask = stage.script.hold()
    const task = await give(
      middle.id,
      stage.script.plan(
        { tool: "relay_send", args: { to: last.id, kind: "task", body: subtask.mark } },
        { text: "Waiting." },
      ),
    )
    await Promise.all([stage.taskIs(task.id, "waiting"), subtask.started])
    const told = stage.script.next(middle.nativeId, { text: "Stopped." })
    await stage.operator("cancel", { id: task.id })
    expect(await stage.replyTo(task.id)).toMatchObject({ kind: "failed", body: "The operator cancelled the task." })
    expect((await told).text).toContain("Stop working")
    await last.is("idle")
    expect((await stage.operator("tasks", { state: "cancelled" })).tasks).toContainEqual(
      expect.objectContaining({ to: last.id, parent: task.id }),
    )
  })

  it("keeps mail, and wakes nobody, while a member is paused", async () => {
    const stage = current()
    const worker = await join(stage, "Paused")
    await stage.operator("pause", { member: worker.id })
    const asked = await stage.alice("ask", { to: worker.id, body: "later" })
    expect(asked).toMatchObject({ outcome: "pending", reason: expect.stringContaining("agent-relay resume") })
    await sleep(300)
    expect(await stage.message(asked.id)).toMatchObject({ state: "queued", held: "paused" })
    await stage.operator("resume", { member: worker.id })
    expect((await stage.replyTo(asked.id)).kind).toBe("complete")
  })
}

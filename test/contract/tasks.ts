import { setTimeout as sleep } from "node:timers/promises"
import { expect, it } from "vitest"
import { until } from "../support/hosts/wait.ts"
import { messagesIn } from "../support/script.ts"
import type { Stage } from "../support/stages.ts"
import { join } from "./delivery.ts"

/** What every host, real or fake, must do with tasks. */
export function taskContract(current: () => Stage): void {
  const mailAbout = async (id: string) =>
    (await current().alice("history", { taskId: id })).messages.filter((message) => message.id !== id)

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
    await stage.speak(worker.id, hold, { to: "alice", body: "My reply.", replyTo: task?.id })
    expect(await asking).toMatchObject({ outcome: "answered", answer: "My reply." })
    await worker.is("idle")
    await sleep(300)
    expect(await mailAbout(task?.id ?? "")).toMatchObject([{ body: "My reply." }])
  })

  it.each(["its user", "another sender"])("never returns the text of a turn that %s shares", async (who) => {
    const stage = current()
    const worker = await join(stage, `Shared with ${who}`)
    const hold = stage.script.hold()
    const asking = stage.alice("ask", { to: worker.id, body: hold.mark })
    await hold.started
    const secret = stage.script.plan({ text: "A private answer." })
    await (who === "its user"
      ? worker.steer(secret)
      : stage.bob("send", { to: worker.id, body: secret, mode: "steer" }))
    await sleep(300)
    hold.release()
    const result = await asking
    expect(result).toMatchObject({ outcome: "failed", reason: expect.stringContaining("joined its turn") })
    expect(JSON.stringify(await mailAbout(result.id))).not.toContain("private")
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
    const joins = stage.script.hold()
    const joined = await stage.send(worker.id, joins.mark, { kind: "task", mode: "steer" })
    await until("the steer to be handed over", async () => (await stage.message(joined.id)).state !== "queued")
    users.release()
    await joins.started
    await stage.alice("cancel", { id: joined.id })
    const notice = await until("the worker to be told", async () =>
      (await mailAbout(joined.id)).find(({ state }) => state !== "queued"),
    )
    expect(notice).toMatchObject({ to: worker.id, mode: "steer", body: expect.stringContaining("Stop working") })
    joins.release()
    await stage.reaches(notice.id, "accepted")
    await worker.is("idle")

    const hold = stage.script.hold()
    const running = await stage.send(worker.id, hold.mark, { kind: "task" })
    await hold.started
    await expect(stage.bob("cancel", { id: running.id })).rejects.toThrow(/no message/)
    expect(await stage.alice("cancel", { id: running.id })).toMatchObject({ result: "interrupted" })
    await stage.reaches((await stage.send(worker.id, "next")).id, "accepted")
    expect(await worker.turns()).toEqual([[users.mark, joins.mark, notice.body], [hold.mark], ["next"]])
    expect(await mailAbout(running.id)).toEqual([])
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

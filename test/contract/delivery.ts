import { setTimeout as sleep } from "node:timers/promises"
import { expect, it } from "vitest"
import { until } from "../support/hosts/wait.ts"
import { messagesIn } from "../support/script.ts"
import type { Conversation, Stage } from "../support/stages.ts"

/** Each turn's input, with an envelope replaced by the bodies in it. */
export const turnsOf = async (conversation: Conversation) =>
  (await conversation.history())
    .map((inputs) =>
      inputs.flatMap((text) => (text.startsWith("[Agent Relay]") ? messagesIn(text).map(({ body }) => body) : text)),
    )
    .filter((turn) => turn.length > 0)

export async function join(stage: Stage, title: string) {
  const conversation = await stage.open(title)
  const { id } = await stage.member(
    conversation.nativeId,
    (member) => member.presence === "idle" && member.title === title,
  )
  const is = (presence: string) => stage.member(conversation.nativeId, (member) => member.presence === presence)
  /** Starts a turn of the user's that lasts until it is released. */
  async function busy() {
    const hold = stage.script.hold()
    await conversation.prompt(hold.mark)
    await hold.started
    await is("running")
    return hold
  }
  return { ...conversation, id, is, busy, turns: () => turnsOf(conversation) }
}

/** What every host, real or fake, must do with mail. */
export function deliveryContract(current: () => Stage): void {
  it("wakes an idle conversation by its title, and accepts the message once it is in the history", async () => {
    const stage = current()
    const target = await join(stage, "Parser Rewrite")
    const sent = await stage.send(" parser REWRITE ", "héllo\n世界")
    expect(sent).toMatchObject({ from: "alice", to: target.id, state: "queued" })
    expect((await stage.reaches(sent.id, "accepted")).receipt?.deliveredBy).toBe("push")
    expect(await target.turns()).toEqual([["héllo\n世界"]])
    expect(messagesIn((await stage.script.heard(sent.id)).text)).toMatchObject([{ from: "alice", id: sent.id }])
  })

  it("holds mail during a turn, then delivers the backlog in order as one turn", async () => {
    const stage = current()
    const target = await join(stage, "Busy")
    const hold = await target.busy()
    const sent = []
    for (const body of ["one", "two", "three"]) sent.push(await stage.send(target.id, body))
    await stage.operator("drain")
    for (const { id } of sent) {
      expect(await stage.message(id)).toMatchObject({ state: "queued", waitingFor: expect.stringContaining("turn") })
    }
    hold.release()
    for (const { id } of sent) await stage.reaches(id, "accepted")
    expect(await target.turns()).toEqual([[hold.mark], ["one", "two", "three"]])
  })

  it("steers into the running turn, past a follow-up that waits", async () => {
    const stage = current()
    const target = await join(stage, "Steered")
    const hold = await target.busy()
    const later = await stage.send(target.id, "later")
    const now = await stage.send(target.id, "now", { mode: "steer" })
    await until("the steer to be handed over", async () => (await stage.message(now.id)).state !== "queued")
    await sleep(200)
    hold.release()
    await stage.reaches(later.id, "accepted")
    expect(await target.turns()).toEqual([[hold.mark, "now"], ["later"]])
  })

  it("starts a turn for a steer when the conversation is idle", async () => {
    const stage = current()
    const target = await join(stage, "Idle steer")
    await stage.reaches((await stage.send(target.id, "go", { mode: "steer" })).id, "accepted")
    expect(await target.turns()).toEqual([["go"]])
  })

  it("wakes nobody for quiet mail, which goes along with the next turn, the relay's or the user's", async () => {
    const stage = current()
    const target = await join(stage, "Quiet")
    const first = await stage.send(target.id, "psst", { mode: "quiet" })
    await sleep(500)
    expect(await target.turns()).toEqual([])
    await stage.send(target.id, "wake")
    await stage.reaches(first.id, "accepted")
    await target.is("idle")

    const second = await stage.send(target.id, "psst again", { mode: "quiet" })
    await sleep(500)
    const hold = await target.busy()
    await until("the quiet mail to be handed over", async () => (await stage.message(second.id)).state !== "queued")
    await sleep(200)
    hold.release()
    await stage.reaches(second.id, "accepted")
    expect((await target.turns()).map((turn) => turn.toSorted())).toEqual([
      ["psst", "wake"],
      [hold.mark, "psst again"],
    ])
  })

  it("tells the sender quietly why its turn failed, and delivers later mail", async () => {
    const stage = current()
    const target = await join(stage, "Failing")
    const doomed = await stage.send(target.id, stage.script.plan({ fail: "scripted failure" }))
    expect(await stage.replyTo(doomed.id)).toMatchObject({
      kind: "failed",
      mode: "quiet",
      automatic: true,
      body: expect.stringContaining("scripted failure"),
    })
    await stage.reaches((await stage.send(target.id, "still there?")).id, "accepted")
    expect((await target.turns()).flat()).toHaveLength(2)
  })

  it("delivers waiting mail, and a steer that was not picked up, once after the user stops the turn", async () => {
    const stage = current()
    const target = await join(stage, "Stopped")
    const hold = await target.busy()
    const steer = await stage.send(target.id, "steer", { mode: "steer" })
    const followup = await stage.send(target.id, "followup")
    await until("the steer to be handed over", async () => (await stage.message(steer.id)).state !== "queued")
    await target.stop()
    await stage.reaches(steer.id, "accepted")
    await stage.reaches(followup.id, "accepted")
    expect((await target.turns()).flat()).toEqual([hold.mark, "steer", "followup"])
  })

  it("never delivers mail that was discarded or expired while it waited, and reports the expiry", async () => {
    const stage = current()
    const target = await join(stage, "Stale")
    const hold = await target.busy()
    const dropped = await stage.send(target.id, "dropped")
    const brief = await stage.send(target.id, "brief", { ttlMs: 200 })
    const kept = await stage.send(target.id, "kept")
    expect(await stage.alice("discard", { ids: [dropped.id], reason: "obsolete" })).toEqual({ discarded: 1 })
    expect(await stage.replyTo(brief.id)).toMatchObject({ mode: "quiet", body: expect.stringContaining("expired") })
    hold.release()
    await stage.reaches(kept.id, "accepted")
    expect((await target.turns()).flat()).toEqual([hold.mark, "kept"])
    expect(await stage.message(dropped.id)).toMatchObject({ discarded: { by: "alice", reason: "obsolete" } })
    expect((await stage.message(brief.id)).state).toBe("expired")
  })

  it("takes each of 200 steers in once, each sent within 20 ms of a turn's end", async () => {
    const stage = current()
    const targets = await Promise.all([1, 2, 3, 4].map((number) => join(stage, `Racing ${number}`)))
    await Promise.all(
      targets.map(async (target) => {
        const marks: string[] = []
        let hold = await target.busy()
        for (let round = 0; round < 50; round++) {
          const next = stage.script.hold()
          marks.push(next.mark)
          const lead = ((round * 7) % 41) - 20
          const ending = sleep(Math.max(0, lead)).then(hold.release.bind(null, undefined))
          await sleep(Math.max(0, -lead))
          const sent = await stage.send(target.id, next.mark, { mode: "steer" })
          await Promise.all([ending, next.started, stage.reaches(sent.id, "accepted")])
          hold = next
        }
        hold.release()
        await target.is("idle")
        expect((await target.turns()).flat().slice(1)).toEqual(marks)
      }),
    )
  })

  it("tells the sender that a conversation is archived", async () => {
    const stage = current()
    const target = await join(stage, "Old work")
    await stage.reaches((await stage.send(target.id, "hello")).id, "accepted")
    await target.is("idle")
    await target.archive()
    await until(
      "it to leave the list",
      async () => (await stage.alice("members", { query: target.id })).members.length === 0,
    )
    for (const to of [target.id, "Old work"]) await expect(stage.send(to, "anyone?")).rejects.toThrow(/archived/)
  })

  it("creates a titled conversation that answers its first task, once for one requestId", async () => {
    const stage = current()
    const task = stage.script.plan({ text: "The answer is 42." })
    const request = { harness: stage.harness, cwd: stage.cwd, title: "Fresh worker", task, requestId: "create-1" }
    const created = await stage.alice("create", request)
    expect(created.member).toMatchObject({
      harness: stage.harness,
      title: "Fresh worker",
      cwd: stage.cwd,
      delivery: "push",
    })
    expect(await stage.replyTo(created.task?.id ?? "")).toMatchObject({ kind: "complete", body: "The answer is 42." })
    expect(await stage.alice("create", request)).toMatchObject({
      member: { id: created.member.id },
      task: { id: created.task?.id },
    })
    expect(await turnsOf(stage.conversation(created.member.nativeId ?? ""))).toEqual([[task]])
    const listed = (await stage.alice("threads", { query: "fresh worker" }))[stage.harness]
    expect(listed).toMatchObject([{ id: created.member.nativeId, member: created.member.id, live: true }])
  })
}

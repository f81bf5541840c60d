import { describe, expect, it } from "vitest"
import { join as joinThread, turnsOf } from "../contract/delivery.ts"
import { using } from "../support/cleanup.ts"
import { connectedCodex } from "../support/realCodex.ts"
import { setTimeout as sleep } from "node:timers/promises"

describe("real Codex", () => {
  it("has each message once when it is killed right after taking it, twenty times", async () => {
    const codex = await using(connectedCodex({ usersEntry: "absent" }))
    const thread = await joinThread(codex, "Victim")
    await codex.user().runTurn(thread.nativeId, "hello")
    const bodies = Array.from({ length: 20 }, (_, round) => `${round}`)
    for (const [round, body] of bodies.entries()) {
      await codex.codexIs("connected")
      const sent = await codex.send(thread.id, body)
      // Steps through the window between Codex's acknowledgement and its history.
      await sleep(round * 3)
      await codex.server().stop("SIGKILL")
      await codex.startServer()
      await codex.reaches(sent.id, "accepted")
      await thread.is("idle")
    }
    expect((await thread.turns()).flat()).toEqual(["hello", ...bodies])
  })

  it("shows as unreachable while it is frozen, and takes the mail once when it thaws", async () => {
    const codex = await using(connectedCodex({ usersEntry: "absent" }))
    const thread = await joinThread(codex, "Frozen")
    codex.server().signal("SIGSTOP")
    const sent = await codex.send(thread.id, "hello")
    await thread.is("unreachable")
    expect(await codex.message(sent.id)).toMatchObject({
      state: "queued",
      waitingFor: expect.stringMatching(/does not answer/),
    })
    codex.server().signal("SIGCONT")
    await codex.reaches(sent.id, "accepted")
    expect(await thread.turns()).toEqual([["hello"]])
  })

  it("brings a message to the relay's own thread once, although a crash cut its delivery", async () => {
    const codex = await using(connectedCodex({ usersEntry: "absent" }))
    const hold = codex.script.hold()
    await codex.send("codex", hold.mark)
    await hold.started
    const cut = await codex.send("codex", "in doubt", { mode: "steer" })
    await codex.reaches(cut.id, "delivering")
    await codex.server().stop("SIGKILL")
    await codex.startServer()
    await codex.reaches(cut.id, "accepted")
    const { nativeId } = await codex.script.heard("in doubt")
    expect((await turnsOf(codex.conversation(nativeId))).flat()).toEqual([hold.mark, "in doubt"])
  })
})

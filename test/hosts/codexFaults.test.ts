import { describe, expect, it } from "vitest"
import { join as joinThread, turnsOf } from "../contract/delivery.ts"
import { using } from "../support/cleanup.ts"
import { until } from "../support/hosts/wait.ts"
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

  it("stops two threads' chatter at maxHops, although the relay is killed in the middle of the chain", async () => {
    const codex = await using(connectedCodex({ usersEntry: "stdio" }, { maxHops: 3 }))
    const [ping, pong] = [await joinThread(codex, "Ping"), await joinThread(codex, "Pong")]
    for (const { nativeId } of [ping, pong]) await codex.toolsReady(nativeId)
    const thanks = (to) => ({ tool: "relay_send", args: { to: to.id, body: "Thanks!" } })
    const afterRestart = async () => {
      await until("the second hop's receipt", async () => (await codex.health()).counts.accepted === 2)
      await codex.relay().stop("SIGKILL")
      await codex.startRelay({ maxHops: 3 })
      await codex.codexIs("connected")
      return thanks(pong)
    }
    const done = { text: "Done." }
    void codex.script.next(pong.nativeId, thanks(ping), done)
    void codex.script.next(ping.nativeId, afterRestart, done)
    const thirdHop = codex.script.next(pong.nativeId, thanks(ping), done)
    await codex.user().runTurn(ping.nativeId, codex.script.plan(thanks(pong), done))
    await thirdHop

    const last = await until("the fourth hop", async () => {
      const { messages } = await codex.operator("history")
      return messages.length === 4 && messages[0]
    })
    expect(last).toMatchObject({ to: ping.id, state: "queued", held: "hops" })
  })
})

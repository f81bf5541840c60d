import { describe, expect, it } from "vitest"
import { join as joinThread } from "../contract/delivery.ts"
import { cli } from "../support/cli.ts"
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

  it("leaves a cut attempt to an ephemeral thread uncertain, in nobody's way, until it is resolved", async () => {
    const codex = await using(connectedCodex({ usersEntry: "absent" }))
    const hold = codex.script.hold()
    await codex.send("codex", hold.mark)
    await hold.started
    codex.server().signal("SIGSTOP")
    const cut = await codex.send("codex", "in doubt", { mode: "steer" })
    await codex.reaches(cut.id, "delivering")
    await codex.server().stop("SIGKILL")
    await codex.startServer()
    expect((await codex.replyTo(cut.id)).body).toMatch(/may or may not have arrived/)
    await codex.reaches((await codex.send("codex", "later")).id, "accepted")
    expect(await codex.message(cut.id)).toMatchObject({
      state: "uncertain",
      waitingFor: expect.stringContaining("agent-relay resolve"),
    })
    expect(codex.script.requests.filter(({ text }) => text.includes("in doubt"))).toEqual([])

    expect(await cli(["resolve", cut.id, "--as", "queued", "--home", codex.relayHome])).toMatchObject({ code: 0 })
    await codex.script.heard("in doubt")
    await until("it to be accepted", async () => (await codex.health()).counts.uncertain === 0)
  })
})

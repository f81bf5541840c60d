import { describe, expect, it } from "vitest"
import { using } from "../support/cleanup.ts"
import { codexExec } from "../support/hosts/codex.ts"
import { until } from "../support/hosts/wait.ts"
import { realCodex } from "../support/realCodex.ts"
import { realDsh } from "../support/realDsh.ts"
import { answeringScript, managedCodex } from "../support/roundTrip.ts"
import { messagesIn, resultJson } from "../support/script.ts"

describe("the packed tarball in a real DSH web profile", () => {
  it("does rounds between one session and one Codex thread, also across a restart", async () => {
    const script = answeringScript()
    const codex = await using(realCodex({ script, usersEntry: "absent" }))
    const dsh = await using(realDsh(managedCodex(codex), { script, bundle: process.env.RELAY_TARBALL }))
    const session = await dsh.open("Asker")
    const threads = new Set<string>()

    for (const round of [1, 2, 3]) {
      if (round === 3) await dsh.restart("SIGKILL")
      const sent = resultJson(await dsh.callTool(session, "relay_send", { to: "codex", body: `Round ${round}?` }))
      threads.add((await script.heard(`Round ${round}?`)).nativeId)
      const woken = await script.heard(`Answer to: Round ${round}`)
      expect(woken.nativeId).toBe(session.nativeId)
      expect(messagesIn(woken.text)).toMatchObject([{ from: "codex", replyTo: sent.id }])
      await until("both turns to end", async () =>
        (await dsh.operator("members")).members.every(({ presence }) => presence !== "running"),
      )
    }
    expect([...threads]).toEqual([(await dsh.member("codex", ({ id }) => id === "codex")).nativeId])

    // Any other shape makes a later DSH refuse the whole session.
    const relayed = (await dsh.host().events(session.nativeId)).filter(
      ({ type, data }) => type === "user/message" && data.id?.startsWith("relay-"),
    )
    expect(relayed.map(({ data }) => data)).toStrictEqual(
      Array(3).fill({
        id: expect.any(String),
        role: "user",
        content: [{ type: "text", text: expect.any(String) }],
        source: { kind: "agent-message", form: "relay", senderSessionId: "relay:codex" },
      }),
    )

    await dsh.restart(
      "SIGTERM",
      async () => {
        await dsh.home.writePatch([])
        expect(await dsh.home.dumpConfig()).toMatch(/name: dsh-agent-relay-plugin\n\s+disabled: true/)
        await dsh.home.cli("plugin", "--profile", "web", "remove", "dsh-agent-relay-plugin")
      },
      { relay: false },
    )
    expect((await dsh.host().chat(session.nativeId, "Still whole")).text).toBe("Done.")
    expect((await session.history()).flat().filter((text) => text.includes("Answer to:"))).toHaveLength(3)
  })
})

describe("a codex exec that the relay does not own", () => {
  it.each(["stdio", "http"] as const)("pulls and answers over %s, as a member of its own", async (usersEntry) => {
    // Without `required`, Codex would not wait for the tools on a busy machine.
    const codex = await using(realCodex({ usersEntry, required: true }))
    await codex.startRelay()
    const question = await codex.send("codex-tui", "Are you there?")
    const mark = codex.script.plan({ tool: "relay_inbox", args: {} }, ({ toolResult = "" }) => {
      const [{ id, from }] = resultJson(toolResult).messages
      return { tool: "relay_send", args: { to: from, replyTo: id, body: "Here." } }
    })
    await codexExec(codex.home, mark)
    const member = await codex.member((await codex.script.heard(mark)).nativeId)
    expect(member).toMatchObject({ harness: "codex", delivery: "pull" })
    expect(await codex.replyTo(question.id)).toMatchObject({ from: member.id, body: "Here." })
  })
})

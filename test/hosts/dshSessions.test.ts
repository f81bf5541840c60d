import { globSync, mkdirSync, readFileSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { turnsOf } from "../contract/delivery.ts"
import { using } from "../support/cleanup.ts"
import { listenOnLoopback, until } from "../support/hosts/wait.ts"
import { realDsh, relayRow } from "../support/realDsh.ts"
import { answeringScript } from "../support/roundTrip.ts"
import { resultJson } from "../support/script.ts"

describe("real DSH sessions", () => {
  it("message each other with the relay's tools and with the peer tools", async () => {
    const dsh = await using(realDsh({}, { script: answeringScript() }))
    const elsewhere = join(dsh.home.root, "elsewhere")
    mkdirSync(elsewhere)
    const [asker, helper] = [
      await dsh.open("Asker"),
      await dsh.open("Helper"),
      await dsh.open("Stranger", { cwd: elsewhere }),
    ]
    const me = await dsh.member("Asker")

    expect(resultJson(await dsh.callTool(asker, "relay_status"))).toMatchObject({ self: me.id })
    expect(resultJson(await dsh.callTool(asker, "relay_members", { query: "asker" })).members).toMatchObject([
      { self: true, cwd: dsh.cwd },
    ])
    expect(await dsh.callTool(asker, "relay_send", { to: "helper", body: "hi", from: "bob" })).toMatch(
      /from: Unknown key/,
    )
    await dsh.callTool(asker, "relay_send", { to: "helper", body: "Ready?" })
    expect((await dsh.script.heard("Answer to: Ready")).nativeId).toBe(asker.nativeId)

    const titles = async (args: object) =>
      resultJson(await dsh.callTool(asker, "peer_list", args))
        .sessions.map(({ title }) => title)
        .toSorted()
    expect(await titles({})).toEqual(["Asker", "Helper"])
    expect(await titles({ scope: "all" })).toEqual(["Asker", "Helper", "Stranger"])
    expect(resultJson(await dsh.callTool(asker, "peer_send", { to: "Helper", message: "idle" }))).toMatchObject({
      mode: "followup",
      woken: false,
    })

    await dsh.script.heard("\nidle\n")
    const hold = dsh.script.hold()
    await helper.prompt(hold.mark)
    await hold.started
    const steered = resultJson(await dsh.callTool(asker, "peer_send", { to: helper.nativeId, message: "busy" }))
    expect(steered).toMatchObject({ mode: "steer", target: { title: "Helper" } })
    await dsh.reaches(steered.id, "delivering")
    hold.release()
    await dsh.reaches(steered.id, "accepted")
    expect(await turnsOf(helper)).toEqual([["Ready?"], ["idle"], [hold.mark, "busy"]])
  })

  it("count a subagent's calls as its session's, and never list it", async () => {
    const dsh = await using(realDsh())
    const parent = await dsh.open("Parent")
    const child = dsh.script.call("relay_send", { to: "alice", body: "from the child" })
    await dsh.callTool(parent, "subagent", { description: "Child", prompt: child.mark })
    expect(resultJson(await child.result).from).toBe((await dsh.member("Parent")).id)
    expect((await dsh.alice("threads")).dsh).toHaveLength(1)
  })

  it("are members while unloaded, wake by title with their own preset, and say when they were deleted", async () => {
    const dsh = await using(realDsh())
    await dsh.listening()
    // These are made while the relay is off, so it has to find them in DSH's store.
    await dsh.restart("SIGTERM", () => dsh.home.writePatch([]), { relay: false })
    const sleeper = await dsh.open("Nightly report", { agentPreset: "minimal" })
    const doomed = await dsh.open("Doomed")
    for (const { nativeId } of [sleeper, doomed]) await dsh.host().chat(nativeId, "hello")
    const ownRequest = dsh.model.requests.find(({ sessionId }) => sessionId === sleeper.nativeId)
    await dsh.restart("SIGTERM", () => dsh.home.writePatch([relayRow({})]))

    expect(await dsh.member("Nightly report")).toMatchObject({
      presence: "unloaded",
      cwd: dsh.cwd,
      nativeId: sleeper.nativeId,
    })
    await dsh.reaches((await dsh.send("nightly report", "wake up")).id, "accepted")
    await dsh.script.heard("wake up")
    const woken = dsh.model.requests.at(-1)
    expect(woken?.toolNames.filter((name) => !/^(relay|peer)_/.test(name))).toEqual(ownRequest?.toolNames)
    expect(woken?.body.model).toBe(ownRequest?.body.model)

    await dsh.member("Doomed")
    for (const dir of globSync(join(dsh.home.dshHome, "sessions", "*", doomed.nativeId)))
      rmSync(dir, { recursive: true })
    const lost = await dsh.send("Doomed", "anyone there")
    expect((await dsh.replyTo(lost.id)).body).toMatch(/was deleted/)
    await expect(dsh.send("Doomed", "again")).rejects.toThrow(/was deleted/)
  })

  it("are created with the configured preset, and no wider permissions than their creator", async () => {
    const dsh = await using(realDsh({ allowSessionCreation: true, dshAgentPreset: "minimal" }))
    const creator = await dsh.open("Creator")
    const sandboxOf = async (cwd: string) => {
      const { member } = resultJson(
        await dsh.callTool(creator, "relay_create_session", { harness: "dsh", cwd, title: "Made" }),
      )
      const { items } = await dsh.host().rpc<{ items: { sessionId: string; agentPreset: string }[] }>("session.list")
      expect(items.find(({ sessionId }) => sessionId === member.nativeId)?.agentPreset).toBe("minimal")
      return (await dsh.host().events(member.nativeId)).findLast(({ type }) => type === "sandbox/mode")?.data.mode
    }
    expect(await sandboxOf(".")).toBe("workspace-write")
    expect(await sandboxOf(dsh.home.root)).toBe("read-only")
    await dsh.host().command(creator.nativeId, "/permission read-only")
    expect(await sandboxOf(".")).toBe("read-only")
  })
})

describe("real DSH", () => {
  it("keeps running with no Codex, a busy port or a bad configuration, and says what is wrong", async () => {
    const squatter = createServer()
    const bridgePort = await listenOnLoopback(squatter)
    onTestFinished(() => void squatter.close())
    const dsh = await using(realDsh({ bridgePort, codexManaged: true, codexExecutable: "/no/such/codex" }))
    const session = await dsh.open("Patient")
    const status = () => dsh.callTool(session, "relay_status")
    await until("both problems to show", async () => /Cannot run \/no\/such\/codex.*EADDRINUSE/.test(await status()))
    expect(JSON.parse(readFileSync(join(dsh.relayHome, "status.json"), "utf8"))).toMatchObject({
      codex: { state: "waiting" },
    })
    expect(resultJson(await dsh.callTool(session, "relay_send", { to: "codex", body: "hi" })).waitingFor).toMatch(
      /Install Codex/,
    )

    await dsh.home.writePatch([relayRow({ brigdePort: 1 })])
    await until("the reload", async () => /not running.*brigdePort: Unknown key/.test(await status()))
    expect(dsh.host().output()).toMatch(/agent-relay: Bad configuration. brigdePort/)

    await dsh.home.writePatch([relayRow({ peerTools: false })])
    await dsh.listening()
    expect(resultJson(await status()).counts.queued).toBe(1)
    expect(dsh.model.requests.at(-1)?.toolNames).not.toContain("peer_send")
  })
})

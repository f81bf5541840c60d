import { createConnection, createServer } from "node:net"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it, onTestFinished } from "vitest"
import { tokenOf } from "../support/callers.ts"
import { scratchDir, serve, using } from "../support/cleanup.ts"
import { startChild } from "../support/hosts/child.ts"
import { builtFile } from "../support/hosts/paths.ts"
import { freePort, listenOnLoopback } from "../support/hosts/wait.ts"
import { mcpClient } from "../support/mcp.ts"

describe.each(["stdio", "http"] as const)("MCP over %s", (transport) => {
  it("lets the official client pull and answer", async () => {
    const relay = await serve()
    const bob = await using(mcpClient(transport, relay.url, tokenOf("bob")))
    const { tools } = await bob.client.listTools()
    expect(tools.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["relay_send", "relay_inbox", "relay_members", "relay_status"]),
    )
    expect(tools.find(({ name }) => name === "relay_members")?.annotations).toMatchObject({ readOnlyHint: true })

    const [{ messages }, question] = await Promise.all([
      bob.call("relay_inbox", { waitMs: 30_000 }),
      relay.send("bob", "ready?"),
    ])
    expect(messages).toMatchObject([{ id: question.id, from: "alice", body: "ready?" }])
    await bob.call("relay_send", { to: "alice", body: "yes", replyTo: question.id })
    expect(await relay.replyTo(question.id)).toMatchObject({ from: "bob", body: "yes" })
    await expect(bob.call("relay_send", { to: "zebra", body: "hi" })).rejects.toThrow(
      /No member matches.*Candidates.*alice/,
    )
    await expect(bob.call("relay_send", { to: "alice" })).rejects.toThrow(/body: Missing/)
  })

  it("takes no mail for a call that was cancelled, or whose client has gone", async () => {
    const relay = await serve()
    const bob = await using(mcpClient(transport, relay.url, tokenOf("bob")))
    await expect(bob.call("relay_inbox", { waitMs: 60_000 }, { signal: AbortSignal.timeout(500) })).rejects.toThrow(
      /timeout/,
    )
    const abandoned = bob.call("relay_inbox", { waitMs: 60_000 }).catch(() => "closed")
    await sleep(300)
    await bob.close()
    expect(await abandoned).toBe("closed")
    await sleep(300)
    await relay.send("bob", "kept")
    expect((await relay.bob("inbox", { waitMs: 10_000 })).messages).toMatchObject([{ body: "kept" }])
  })

  it("gives a backlog that JSON inflates in batches that the client can take", async () => {
    const relay = await serve()
    const bob = await using(mcpClient(transport, relay.url, tokenOf("bob")))
    const body = '"'.repeat(250_000)
    for (let sent = 0; sent < 12; sent++) await relay.send("bob", body)
    const { messages } = await bob.call("relay_inbox")
    expect(messages.map((message) => message.body === body)).toEqual([true, true, true, true])
  })

  it("names the requestId that makes a failed call safe to repeat", async () => {
    const relay = await serve({ allowSessionCreation: true })
    const bob = await using(mcpClient(transport, relay.url, tokenOf("bob")))
    await expect(bob.call("relay_create_session", { harness: "dsh" })).rejects.toThrow(/give requestId "[\w-]{36}"/)
  })

  it("counts a call as the thread that its _meta names", async () => {
    const relay = await serve()
    const codex = await using(mcpClient(transport, relay.url, tokenOf("codex-tui")))
    const meta = { threadId: "019b7a1c-0000-7000-8000-00ab12345678" }
    expect(await codex.call("relay_status", {}, { meta })).toMatchObject({ self: "codex-12345678" })
    expect(await codex.call("relay_status")).toMatchObject({ self: "codex-tui" })
  })
})

describe("the companion", () => {
  it("starts while the relay is down, says so, and works whenever the relay is back", async () => {
    const bridgePort = await freePort()
    const bob = await using(mcpClient("stdio", `http://127.0.0.1:${bridgePort}/relay`, tokenOf("bob")))
    expect((await bob.client.listTools()).tools.length).toBeGreaterThan(3)
    await expect(bob.call("relay_members")).rejects.toThrow(/Agent Relay is not running.*agent-relay serve/)
    const first = await serve({ bridgePort })
    expect(await bob.call("relay_status")).toMatchObject({ self: "bob" })
    await first.stop("SIGKILL")
    await serve({ bridgePort, home: first.home })
    expect(await bob.call("relay_status")).toMatchObject({ self: "bob" })
  })

  it("loses and doubles nothing when the bridge's answers are cut off", async () => {
    const relay = await serve()
    let cuts = 0
    const proxy = createServer((client) => {
      const upstream = createConnection(Number(new URL(relay.url).port), "127.0.0.1")
      for (const socket of [client, upstream])
        socket.on("error", () => {}).on("close", () => [client, upstream].forEach((end) => end.destroy()))
      client.pipe(upstream).on("data", (data) => (cuts-- > 0 ? client.destroy() : client.write(data)))
    })
    onTestFinished(() => void proxy.close())
    const bob = await using(
      mcpClient("stdio", `http://127.0.0.1:${await listenOnLoopback(proxy)}/relay`, tokenOf("bob")),
    )

    cuts = 2
    await bob.call("relay_send", { to: "alice", body: "once" })
    expect((await relay.alice("inbox")).messages).toMatchObject([{ body: "once" }])

    await relay.send("bob", "replayed")
    cuts = Infinity
    await expect(bob.call("relay_inbox")).rejects.toThrow(/stopped answering/)
    cuts = 0
    expect((await bob.call("relay_inbox")).messages).toMatchObject([{ body: "replayed" }])
    expect((await bob.call("relay_inbox")).messages).toEqual([])
  })

  it("stops a waiting inbox when its stdin closes, so that no mail is taken for a dead client", async () => {
    const relay = await serve()
    const env = { AGENT_RELAY_URL: relay.url, AGENT_RELAY_TOKEN: tokenOf("bob") }
    const child = await startChild(process.execPath, [builtFile("mcp.mjs")], { cwd: relay.home, env })
    const write = (id: number, method: string, params: object) =>
      child.pipes.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`)
    write(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "a", version: "0" } })
    await child.waitForStdout("the handshake", /"id":1/)
    write(2, "tools/call", { name: "relay_inbox", arguments: { waitMs: 60_000 } })
    write(3, "tools/call", { name: "relay_status", arguments: {} })
    await child.waitForStdout("a later call's answer", /"id":3/)
    child.pipes.stdin.end()
    await child.exited
    expect(child.output()).toContain("stopped waiting")
  })

  it("exits when its stdin closes", async () => {
    const dir = scratchDir()
    const child = await startChild(process.execPath, [builtFile("mcp.mjs")], { cwd: dir, env: { HOME: dir } })
    child.pipes.stdin.end()
    expect(await child.exited).toMatchObject({ code: 0 })
    expect(child.output()).toBe("")
  })
})

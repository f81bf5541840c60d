import { once } from "node:events"
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { request } from "node:http"
import { createServer } from "node:net"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it, onTestFinished } from "vitest"
import { externalMembers, tokenOf } from "../support/callers.ts"
import { scratchDir, serve } from "../support/cleanup.ts"
import { bridge } from "../support/hosts/serve.ts"
import { listenOnLoopback, until } from "../support/hosts/wait.ts"

interface Raw {
  body?: string | Buffer
  headers?: Record<string, string>
  method?: string
  path?: string
}

function open(url: string, { body = "", headers = {}, method = "POST", path = "/relay" }: Raw) {
  const options = { method, agent: false, headers: { authorization: `Bearer ${tokenOf("alice")}`, ...headers } }
  return request(new URL(path, url), options)
    .on("error", () => {})
    .end(body)
}

async function raw(url: string, call: Raw) {
  const [response] = await once(open(url, call), "response")
  return { status: response.statusCode, ...JSON.parse(await text(response)) }
}

const send = (params: object) => JSON.stringify({ method: "send", params: { to: "bob", body: "hi", ...params } })

describe("the bridge", () => {
  it("gives each bad request its error, stores nothing, and carries on", async () => {
    const relay = await serve({ maxBodyBytes: 1000, maxQueuedPerMember: 1 })
    const cases: [Raw, number, RegExp][] = [
      [{ body: "{nope" }, 400, /not JSON/],
      [{ body: "" }, 400, /empty/],
      [{ body: Buffer.from([0x22, 0xff, 0x22]) }, 400, /UTF-8/],
      [{ body: "[]" }, 400, /method/],
      [{ body: '{"method":"toString"}' }, 400, /no method "toString"/],
      [{ body: '{"method":"send","params":null}' }, 400, /Expected object/],
      [{ body: send({ body: 7 }) }, 400, /body: Expected string/],
      [{ body: send({ body: " \n" }) }, 400, /body: .*empty/],
      [{ body: send({ to: undefined }) }, 400, /to: Missing/],
      [{ body: send({ from: "bob" }) }, 400, /from: Unknown key/],
      [{ body: send({ kind: "order" }) }, 400, /kind: .*"task"/],
      [{ body: send({ to: "alice" }) }, 400, /is you/],
      [{ body: '{"method":"inbox","params":{"waitMs":-1}}' }, 400, /waitMs/],
      [{ body: '{"method":"discard"}' }, 400, /ids or all/],
      [{ body: send({}), headers: { authorization: "Bearer wrong" } }, 401, /token/],
      [{ body: send({}), headers: { authorization: "" } }, 401, /token/],
      [{ body: "{}", path: "/mcp", headers: { authorization: "" } }, 401, /token/],
      [{ body: send({}), headers: { origin: "https://example.com" } }, 403, /Origin/],
      [{ body: send({}), headers: { origin: "http://127.0.0.1:1" } }, 403, /Origin/],
      [{ body: send({}), headers: { host: "example.com" } }, 403, /Host/],
      [{ body: '{"method":"resolve","params":{"ids":["x"],"state":"queued"}}' }, 403, /operator/],
      [{ body: send({ to: "nobody" }) }, 404, /No member matches/],
      [{ body: send({ replyTo: "m0" }) }, 404, /no message/],
      [{ method: "GET" }, 404, /route/],
      [{ path: "/other" }, 404, /route/],
      [{ body: send({ body: "é".repeat(501) }) }, 413, /1002 bytes.*maxBodyBytes/],
      [{ body: send({ body: "x".repeat(200_000) }), headers: { connection: "keep-alive" } }, 413, /maxBodyBytes/],
      [
        {
          body: send({ body: "x".repeat(200_000) }),
          headers: { connection: "keep-alive", "transfer-encoding": "chunked" },
        },
        413,
        /maxBodyBytes/,
      ],
    ]
    for (const [call, status, message] of cases) {
      expect(await raw(relay.url, call), String(call.body).slice(0, 80)).toMatchObject({
        status,
        error: { code: expect.any(String), message: expect.stringMatching(message) },
      })
    }
    expect((await relay.health()).counts.queued).toBe(0)
    expect(await raw(relay.url, { body: send({ requestId: "r" }) })).toMatchObject({
      status: 200,
      result: { state: "queued" },
    })
    expect(await raw(relay.url, { body: send({ requestId: "r", body: "other" }) })).toMatchObject({ status: 409 })
    expect(await raw(relay.url, { body: send({}) })).toMatchObject({
      status: 429,
      error: { message: expect.stringContaining("maxQueuedPerMember") },
    })
    expect(await raw(relay.url, { method: "GET", path: "/healthz", headers: { authorization: "" } })).toMatchObject({
      status: 200,
    })
  })

  it("answers a long poll when mail comes, and lets an abandoned one consume nothing", async () => {
    const relay = await serve()
    const abandoned = open(relay.url, { body: '{"method":"inbox","params":{"waitMs":60000}}' })
    await sleep(200)
    abandoned.destroy()
    await sleep(100)
    await relay.bob("send", { to: "alice", body: "kept" })
    expect((await relay.alice("inbox")).messages).toMatchObject([{ body: "kept", receipt: { deliveredBy: "pull" } }])

    for (let round = 0; round < 30; round++) {
      const [polled] = await Promise.all([relay.bob("inbox", { waitMs: 60_000 }), relay.send("bob", `round ${round}`)])
      expect(polled.messages).toMatchObject([{ body: `round ${round}` }])
    }
  })

  it("puts a batch back when its answer cannot be written", async () => {
    const relay = await serve({ maxBodyBytes: 8_000_000 })
    const { id } = (await relay.bob("send", { to: "alice", body: "\u0001".repeat(4_000_000) })) as { id: string }
    const [response] = await once(open(relay.url, { body: '{"method":"inbox"}' }), "response")
    response.socket.resetAndDestroy()
    await until("the batch to return", async () => (await relay.health()).counts.queued === 1)
    expect((await relay.alice("inbox")).messages).toMatchObject([{ id }])
  })

  it("keeps every acknowledged message once through SIGKILL under 32 senders, and replays a pull", async () => {
    const first = await serve()
    await first.send("codex-tui", "pulled before")
    const batch = await first.as("codex-tui")("inbox", { requestId: "pull-1" })
    const call = bridge(first.url, tokenOf("alice"))
    const acknowledged = new Set<string>()
    const unanswered = await Promise.all(
      Array.from({ length: 32 }, async (_, sender) => {
        for (let count = 0; ; count++) {
          const params = { to: "bob", body: `${sender}/${count}`, requestId: `${sender}/${count}` }
          if (!(await call("send", params).catch(() => undefined))) return params
          if (acknowledged.add(params.body).size === 1500) first.signal("SIGKILL")
        }
      }),
    )

    const second = await serve({ home: first.home })
    expect(await second.as("codex-tui")("inbox", { requestId: "pull-1" })).toEqual(batch)
    for (const params of unanswered) await second.alice("send", params)
    const received: string[] = []
    for (let page; (page = (await second.bob("inbox", { limit: 1000 })).messages).length > 0;)
      received.push(...page.map(({ body }) => body))
    expect(received.toSorted()).toEqual([...acknowledged, ...unanswered.map(({ body }) => body)].toSorted())
  })

  it("keeps its home private, and no token in the journal, the log or the status file", async () => {
    const relay = await serve()
    await relay.send("bob", "hello")
    expect(statSync(relay.home).mode & 0o777).toBe(0o700)
    for (const name of readdirSync(relay.home)) {
      expect(statSync(join(relay.home, name)).mode & 0o077, name).toBe(0)
      const content = readFileSync(join(relay.home, name), "latin1")
      expect(content).not.toContain(tokenOf("alice"))
      expect(content.includes(relay.operatorToken)).toBe(name === "operator.token")
    }
    expect(relay.output()).not.toContain(relay.operatorToken)
    expect(readFileSync(join(relay.home, "relay.log"), "utf8")).toContain(relay.url)
    await relay.stop()
    expect(JSON.parse(readFileSync(join(relay.home, "status.json"), "utf8"))).toEqual({
      running: false,
      settings: { teamId: "relay", maxHops: 20 },
    })
  })

  it("shows a busy port in status.json, and takes it once it is free", async () => {
    const squatter = createServer()
    const bridgePort = await listenOnLoopback(squatter)
    onTestFinished(() => void squatter.close())
    const home = join(scratchDir(), "relay")
    const starting = serve({ home, bridgePort })
    await until("the warning", () =>
      readFile(join(home, "status.json"), "utf8").then(
        (status) => status.includes("EADDRINUSE"),
        () => false,
      ),
    )
    squatter.close()
    const relay = await starting
    expect(await relay.health()).toMatchObject({ bridgeUrl: `http://127.0.0.1:${bridgePort}/relay`, warnings: [] })
  })

  it("binds a token to one generation of a member, and keeps teams apart", async () => {
    const first = await serve()
    const { home } = first
    const sent = await first.send("bob", "for the first bob")
    await first.stop()

    const tokenFile = join(scratchDir(), "bób token.txt")
    writeFileSync(tokenFile, "\uFEFFanother-token\r\n")
    const rebound = await serve({ home, externalMembers: [externalMembers[0], { id: "bob", tokenFile }] })
    await expect(rebound.bob("inbox")).rejects.toMatchObject({ status: 401 })
    await expect(rebound.as("codex-tui")("inbox")).rejects.toMatchObject({ status: 401 })
    expect(await bridge(rebound.url, "another-token")("inbox")).toEqual({ messages: [] })
    expect(await rebound.message(sent.id)).toMatchObject({
      state: "queued",
      waitingFor: expect.stringContaining("token was replaced"),
    })
    await rebound.stop()

    const otherTeam = await serve({ home, teamId: "other" })
    expect(await otherTeam.bob("inbox")).toEqual({ messages: [] })
    await expect(otherTeam.message(sent.id)).rejects.toMatchObject({ status: 404 })
    await otherTeam.stop()

    const restored = await serve({ home })
    expect((await restored.bob("inbox")).messages).toMatchObject([{ id: sent.id }])
  })
})

import { readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { using } from "../support/cleanup.ts"
import { dial } from "../support/hosts/codexClient.ts"
import { descendants, processes } from "../support/hosts/processes.ts"
import { freePort, until } from "../support/hosts/wait.ts"
import { realCodex, type RealCodex } from "../support/realCodex.ts"
import { answeringScript } from "../support/roundTrip.ts"

/** Two questions and answers. Gives the thread that answered, which is the same both times. */
async function twoRounds(codex: RealCodex, to: string): Promise<string> {
  const threads = []
  for (const round of [1, 2]) {
    const question = await codex.send(to, `Round ${round}?`)
    expect(await codex.replyTo(question.id)).toMatchObject({ from: question.to, body: `Answer to: Round ${round}` })
    threads.push((await codex.script.heard(question.id)).nativeId)
  }
  expect(threads[1]).toBe(threads[0])
  const request = codex.model.requests.findLast(({ threadId }) => threadId === threads[0])
  expect(request?.tools.filter((name) => name.endsWith("relay_send"))).toEqual(["mcp__agent_relay.relay_send"])
  return threads[0] ?? ""
}

async function killAndExpectNoOrphans(codex: RealCodex): Promise<void> {
  const children = descendants(codex.relay().pid)
  expect(children.some(({ command }) => command.includes("app-server"))).toBe(true)
  const token = readFileSync(join(codex.relayHome, "codex.token"), "utf8").trim()
  expect(children.filter(({ command }) => command.includes(token))).toEqual([])
  await codex.relay().stop("SIGKILL")
  await until(
    "the spawned server to end",
    () => !processes().some(({ pid }) => children.some((child) => child.pid === pid)),
  )
}

describe.each(["absent", "stdio", "http"] as const)("with the user's agent-relay entry %s", (usersEntry) => {
  const start = () => using(realCodex({ script: answeringScript(), usersEntry }))

  it("codexManaged keeps one thread with its tools across a restart, and leaves no process behind", async () => {
    const codex = await start()
    await codex.startRelay({ codexManaged: true })
    const thread = await twoRounds(codex, "codex")
    await codex.member(thread, ({ presence }) => presence === "idle")
    await killAndExpectNoOrphans(codex)
    await codex.startRelay({ codexManaged: true })
    expect(await twoRounds(codex, "codex")).toBe(thread)
  })

  it("codexListen gives its tools to a thread that another client opens, and leaves no process behind", async () => {
    const codex = await start()
    const url = `ws://127.0.0.1:${await freePort()}`
    await codex.startRelay({ codexListen: url })
    const { command } = await codex.codexIs("connected")
    const tokenFile = join(codex.relayHome, "codex-listen.token")
    expect(command).toMatch(
      `"$(cat ${tokenFile})" ${codex.relayConfig.codexExecutable} --remote ${url} --remote-auth-token-env AGENT_RELAY_CODEX_TOKEN`,
    )
    expect(readFileSync(join(codex.relayHome, "relay.log"), "utf8")).toContain(command)
    expect(statSync(tokenFile).mode & 0o777).toBe(0o600)
    await expect(dial({ url })).rejects.toThrow(/401/)

    codex.useClient(await (await dial({ url, token: readFileSync(tokenFile, "utf8").trim() })).initialize())
    const { nativeId } = await codex.open()
    await codex.toolsReady(nativeId)
    await codex.member(nativeId)
    expect(await twoRounds(codex, "codex-attached")).toBe(nativeId)
    await twoRounds(codex, "codex")
    await killAndExpectNoOrphans(codex)
  })

  it("codexProxy starts a thread at its first use, and leaves the server alive", async () => {
    const codex = await start()
    await codex.startServer()
    await codex.startRelay({ codexProxy: codex.home.socketPath })
    await codex.codexIs("connected")
    expect((await codex.user().request("thread/loaded/list")).data).toEqual([])
    await twoRounds(codex, "codex")
    await codex.relay().stop()
    expect((await codex.user().request("thread/list", { modelProviders: [] })).data).toMatchObject([
      { name: "Agent Relay" },
    ])
  })
})

describe("codexAttach", () => {
  it("names a wrong token, joins with the right one, and reconnects after a restart", async () => {
    const codex = await using(realCodex({ script: answeringScript() }))
    const { endpoint } = await codex.startServer({ transport: "ws" })
    const codexAttachTokenFile = join(codex.home.root, "attach.token")
    writeFileSync(codexAttachTokenFile, "wrong")
    await codex.startRelay({ codexAttach: endpoint.url, codexAttachTokenFile })
    await until("the refusal to show", async () =>
      (await codex.health()).codex.reason?.includes("codexAttachTokenFile"),
    )
    writeFileSync(codexAttachTokenFile, `${endpoint.token}\r\n`)
    const first = await twoRounds(codex, "codex")

    await codex.member(first, ({ presence }) => presence === "idle")
    await codex.server().stop()
    await codex.codexIs("waiting")
    const waiting = await codex.send("codex", "Anyone?")
    await codex.startServer({ transport: "ws", endpoint })
    await codex.replyTo(waiting.id)
    expect((await codex.script.heard(waiting.id)).nativeId).toBe(first)
  })
})

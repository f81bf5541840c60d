import { randomUUID } from "node:crypto"
import { appendFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { externalMembers, homeCallers, tokenOf } from "./callers.ts"
import { codexBin, type CodexHome, type CodexServer, createCodexHome, startCodexServer } from "./hosts/codex.ts"
import { type Client, textInput } from "./hosts/codexClient.ts"
import type { CodexConfigOptions } from "./hosts/codexConfig.ts"
import { builtFile } from "./hosts/paths.ts"
import { type Serve, startServe } from "./hosts/serve.ts"
import { freePort, until } from "./hosts/wait.ts"
import { codexModelFor, makeScript, type Script } from "./script.ts"
import type { Conversation } from "./stages.ts"

export type RealCodex = Awaited<ReturnType<typeof realCodex>>

/** Adds the `[mcp_servers.agent-relay]` that a user would have. */
function addUsersEntry(home: CodexHome, port: number, transport: "stdio" | "http", required = false): void {
  const tokenFile = join(home.root, "codex-tui.token")
  writeFileSync(tokenFile, `${tokenOf("codex-tui")}\n`)
  const env = `{ AGENT_RELAY_URL = "http://127.0.0.1:${port}/relay", AGENT_RELAY_TOKEN_FILE = ${JSON.stringify(tokenFile)} }`
  const entry =
    transport === "http"
      ? `url = "http://127.0.0.1:${port}/mcp"\nhttp_headers = { Authorization = "Bearer ${tokenOf("codex-tui")}" }`
      : `command = ${JSON.stringify(process.execPath)}\nargs = [${JSON.stringify(builtFile("mcp.mjs"))}]\nenv = ${env}`
  appendFileSync(
    join(home.codexHome, "config.toml"),
    `\n[mcp_servers.agent-relay]\n${entry}\ndefault_tools_approval_mode = "approve"\nrequired = ${required}\n`,
  )
}

const inputsOf = async (client: Client, threadId: string): Promise<string[][]> =>
  (
    await client.turns(threadId).catch((error) => (/not materialized/.test(error.message) ? [] : Promise.reject(error)))
  ).map(({ items }) =>
    items
      .filter(({ type }) => type === "userMessage")
      .map((item) => (item as unknown as { content: { text: string }[] }).content.map(({ text }) => text).join("")),
  )

function threadOf(client: () => Client, threadId: string): Conversation {
  const prompt = (text: string) =>
    client().request("turn/start", { threadId, input: textInput(text), clientUserMessageId: randomUUID() })
  return {
    nativeId: threadId,
    prompt,
    steer: prompt,
    stop: async () =>
      client().request("turn/interrupt", { threadId, turnId: (await client().turns(threadId)).at(-1)?.id }),
    archive: () => client().request("thread/archive", { threadId }),
    history: () => inputsOf(client(), threadId),
  }
}

export interface RealCodexOptions extends Partial<CodexConfigOptions> {
  script?: Script
  usersEntry?: "stdio" | "http" | "absent"
  required?: boolean
}

/** A Codex home with a scripted model. The test starts the daemon and the relay in the order that it wants. */
export async function realCodex({
  script = makeScript(),
  usersEntry = "stdio",
  required,
  ...options
}: RealCodexOptions = {}) {
  const model = await codexModelFor(script)
  const home = createCodexHome({ baseUrl: model.baseUrl, ...options })
  const bridgePort = await freePort()
  if (usersEntry !== "absent") addUsersEntry(home, bridgePort, usersEntry, required)
  const relayHome = join(home.root, "relay")
  const relayConfig = {
    home: relayHome,
    bridgePort,
    externalMembers,
    codexHome: home.codexHome,
    codexExecutable: codexBin,
    codexCwd: home.cwd,
  }
  const servers: CodexServer[] = []
  const relays: Serve[] = []
  let user: Client
  const conversation = (threadId: string) => threadOf(() => user, threadId)

  return {
    ...homeCallers(relayHome),
    harness: "codex" as const,
    script,
    model,
    home,
    relayHome,
    relayConfig,
    cwd: home.cwd,
    conversation,
    user: () => user,
    useClient: (client: Client) => void (user = client),
    server: () => servers.at(-1) as CodexServer,
    relay: () => relays.at(-1) as Serve,
    async startServer(serverOptions: Parameters<typeof startCodexServer>[1] = { transport: "unix" }) {
      const server = await startCodexServer(home, serverOptions)
      servers.push(server)
      user = await server.connect()
      return server
    },
    async startRelay(config: object = {}) {
      const relay = await startServe({ ...relayConfig, ...config }, { env: home.env })
      relays.push(relay)
      return relay
    },
    /** With no title the thread is as a fresh TUI's: not yet stored. */
    async open(title?: string, params: object = {}) {
      const threadId = (await user.request("thread/start", params)).thread.id
      if (title) await user.request("thread/name/set", { threadId, name: title })
      return conversation(threadId)
    },
    /** Codex waits only about a second for a thread's MCP servers, which a busy machine can exceed. */
    toolsReady: (threadId: string) =>
      until("the thread's tools", async () =>
        JSON.stringify(await user.request("mcpServerStatus/list", { threadId })).includes("relay_send"),
      ),
    async callTool({ nativeId }: Conversation, tool: string, args: object = {}) {
      const { mark, result } = script.call(tool, args)
      await this.toolsReady(nativeId)
      await user.runTurn(nativeId, mark)
      return result
    },
    async close() {
      for (const relay of relays) await relay.stop("SIGKILL").then(relay.remove)
      await Promise.all(servers.map((server) => server.stop()))
      await model.stop()
      home.remove()
    },
  }
}

/** A running daemon, and a relay that has joined it. */
export async function connectedCodex(options?: RealCodexOptions, config?: object): Promise<RealCodex> {
  const codex = await realCodex(options)
  await codex.startServer()
  await codex.startRelay(config)
  await codex.codexIs("connected")
  return codex
}

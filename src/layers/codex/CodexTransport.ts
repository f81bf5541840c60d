import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { Bridge } from "../../services/Bridge.ts"
import { CodexTransport } from "../../services/CodexTransport.ts"
import { bridgeUrlAt, Settings } from "../../services/Config.ts"
import { messageOf } from "../../services/Errors.ts"
import { Unreachable } from "../../services/Harness.ts"
import { ensureToken, readToken } from "../files.ts"
import { daemonSocket } from "../home.ts"
import { nodeEnv, packageFile, shellQuote } from "../packageFiles.ts"
import { stdioPipe, webSocketPipe } from "./pipes.ts"
import { spawnServer } from "./spawnServer.ts"
import { asFlags, toolServer, toolServerEnv, usersEntry } from "./toolServer.ts"

const LISTEN_TOKEN_FILE = "codex-listen.token"
const LISTEN_TOKEN_VARIABLE = "AGENT_RELAY_CODEX_TOKEN"
const LISTEN_RETRY = { schedule: Schedule.spaced(20), times: 1500 }

type Transport = CodexTransport["Service"]
type Options = Settings["Service"]

const attempt = <A>(action: () => A, context: string): Effect.Effect<A, Unreachable> =>
  Effect.try({ try: action, catch: (error) => new Unreachable({ message: `${context}: ${messageOf(error)}.` }) })

const spawnedEnv = (settings: Options, entry: unknown): Effect.Effect<Record<string, string>, Unreachable> =>
  attempt(() => toolServerEnv(settings, entry), "Cannot read the relay's Codex token")

/** A private server on stdio. It ends when its stdin closes, however the host dies. */
const stdio = (settings: Options, tools: Transport["toolServer"]): Transport => ({
  borrowed: false,
  exclusive: true,
  toolServer: tools,
  connect: Effect.fnUntraced(function* (receive) {
    const env = yield* spawnedEnv(settings, yield* usersEntry(settings.codexHome))
    return stdioPipe(yield* spawnServer(settings, [settings.codexExecutable, "app-server"], env), receive)
  }),
})

/** Without this, the token could go to whatever else is listening there. */
const ensureFree = ({ hostname, port }: URL): Effect.Effect<void, Unreachable> =>
  Effect.tryPromise({
    try: async () => {
      const probe = createServer().listen(Number(port), hostname.replace(/^\[|\]$/g, ""))
      await once(probe, "listening")
      await once(probe.close(), "close")
    },
    catch: (error) =>
      new Unreachable({
        message: `Codex cannot listen on port ${port} (${messageOf(error)}). Free it, or change codexListen.`,
      }),
  })

/** A server of the relay's on a loopback WebSocket, which a TUI can join. */
const listen = (settings: Options, tools: Transport["toolServer"], address: string): Transport => {
  const parsed = new URL(address.replace("//localhost", "//127.0.0.1"))
  const url = `ws://${parsed.host}`
  const tokenFile = join(settings.home, LISTEN_TOKEN_FILE)
  return {
    borrowed: false,
    exclusive: false,
    command: `${LISTEN_TOKEN_VARIABLE}="$(cat ${shellQuote(tokenFile)})" ${shellQuote(settings.codexExecutable)} --remote ${shellQuote(url)} --remote-auth-token-env ${LISTEN_TOKEN_VARIABLE}`,
    toolServer: tools,
    connect: Effect.fnUntraced(function* (receive) {
      const token = yield* attempt(() => ensureToken(tokenFile), "Cannot keep the Codex server's token")
      const entry = yield* usersEntry(settings.codexHome)
      const flags = asFlags((yield* tools)(entry))
      yield* ensureFree(parsed)
      const auth = ["--ws-auth", "capability-token", "--ws-token-file", tokenFile]
      const command = [settings.codexExecutable, "app-server", "--listen", url, ...auth, ...flags]
      const env = { ...nodeEnv, ...(yield* spawnedEnv(settings, entry)) }
      const server = yield* spawnServer(
        settings,
        [process.execPath, packageFile("dist", "tether.mjs"), ...command],
        env,
      )
      const dial = webSocketPipe({ url, token }, receive, (detail) => `The Codex server is being restarted: ${detail}.`)
      return yield* Effect.raceFirst(Effect.retry(dial, LISTEN_RETRY), server.exited)
    }),
  }
}

/** A WebSocket server that the user runs. */
const attach = ({ codexAttachTokenFile }: Options, tools: Transport["toolServer"], url: string): Transport => ({
  borrowed: true,
  exclusive: false,
  toolServer: tools,
  connect: Effect.fnUntraced(function* (receive) {
    const token = yield* attempt(
      () => codexAttachTokenFile && readToken(codexAttachTokenFile),
      "Cannot use codexAttachTokenFile",
    )
    return yield* webSocketPipe({ url, token }, receive, (detail) => {
      const remedy = detail.includes("401")
        ? "Set codexAttachTokenFile to the file that holds its token."
        : "Start it with `codex app-server --listen`, or change codexAttach."
      return `Cannot reach the Codex server at ${new URL(url).origin}: ${detail}. ${remedy}`
    })
  }),
})

/** Codex's shared daemon, whenever its socket is there. */
const proxy = (tools: Transport["toolServer"], socketPath: string): Transport => {
  const message = `No Codex daemon answers at ${socketPath}. Open Codex, which starts it, or run \`codex app-server daemon start\`.`
  const absent = Effect.fail(new Unreachable({ message }))
  return {
    borrowed: true,
    exclusive: false,
    toolServer: tools,
    connect: (receive) =>
      Effect.suspend(() => (existsSync(socketPath) ? webSocketPipe({ socketPath }, receive, () => message) : absent)),
  }
}

export const layer: Layer.Layer<CodexTransport, never, Settings | Bridge> = Layer.effect(
  CodexTransport,
  Effect.gen(function* () {
    const settings = yield* Settings
    const bridge = yield* Bridge
    const { bridgePort, codexManaged, codexListen, codexAttach, codexProxy } = settings
    // A fixed port is known before it is free, so a busy one does not keep mail from Codex.
    const url = bridgePort === 0 ? bridge.url : Effect.succeed(bridgeUrlAt(bridgePort))
    const tools = Effect.map(url, (bridgeUrl) =>
      toolServer(settings, bridgeUrl, codexManaged === true || !!codexListen),
    )
    if (codexManaged) return stdio(settings, tools)
    if (codexListen) return listen(settings, tools, codexListen)
    if (codexAttach) return attach(settings, tools, codexAttach)
    return proxy(tools, codexProxy ?? daemonSocket(settings.codexHome))
  }),
)

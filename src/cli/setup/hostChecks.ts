import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { existsSync } from "node:fs"
import { stdioPipe } from "../../layers/codex/pipes.ts"
import { maybe } from "../../layers/codex/protocol.ts"
import { spawnServer } from "../../layers/codex/spawnServer.ts"
import { readToken } from "../../layers/files.ts"
import { codexHome } from "../../layers/home.ts"
import { resolveSettings } from "../../layers/Settings.ts"
import { callBridge } from "../../mcp/bridgeClient.ts"
import { bridgeUrlAt } from "../../services/Config.ts"
import { SERVER_NAME, VERSION } from "../../services/version.ts"
import { daemonAnswers, tuiStartsDaemon, visitCodex } from "./daemon.ts"
import { check, failed, type Finding, ok, RUN_SETUP, type Verdict, warning } from "./finding.ts"
import { attempt } from "./plan.ts"
import { installedVersion, RELAY_ROW, rowsOf } from "./profile.ts"
import { isAtLeast, run, versionOf } from "./programs.ts"
import { yaml } from "./yaml.ts"

export const hostVersion = (program: string | undefined, minimum: string, below?: string): Verdict => {
  if (program === undefined) return warning("not on PATH", "If you use it, put it on PATH and run `agent-relay setup`.")
  const version = versionOf(program)
  if (version === undefined) return failed(`${program} --version fails`, "Install it again.")
  if (!isAtLeast(version, minimum)) return failed(`${version} is too old`, `Upgrade it to ${minimum} or later.`)
  return below !== undefined && isAtLeast(version, below)
    ? failed(`${version} is newer than this relay supports`, "Upgrade the relay, and run `agent-relay setup`.")
    : ok(version)
}

/** DSH's own view, since other patch layers can overrule the profile's. */
export const row = (dsh: string, profile: string): Verdict => {
  const version = installedVersion(profile)
  if (version === undefined) return failed(`the profile ${profile} lacks the bundle`, RUN_SETUP)
  const found = rowsOf(yaml.parse(run(dsh, "--profile", profile, "--dump-config"))).find(({ id }) => id === RELAY_ROW)
  if (found === undefined || found["disabled"] === true) return failed(`not enabled in ${profile}`, RUN_SETUP)
  return version === VERSION
    ? ok(`enabled in ${profile}`)
    : warning(`${profile} has version ${version}, and this command is ${VERSION}`, RUN_SETUP)
}

const Strings = Schema.Record(Schema.String, Schema.String)
const Entry = Schema.Struct({
  enabled: maybe(Schema.Boolean),
  command: maybe(Schema.String),
  args: maybe(Schema.Array(Schema.String)),
  env: maybe(Strings),
  url: maybe(Schema.String),
  http_headers: maybe(Strings),
  bearer_token_env_var: maybe(Schema.String),
})

const tokenOf = ({ env, http_headers, bearer_token_env_var }: typeof Entry.Type): string | undefined => {
  if (bearer_token_env_var) return process.env[bearer_token_env_var]
  const file = env?.["AGENT_RELAY_TOKEN_FILE"]
  const given = env?.["AGENT_RELAY_TOKEN"] || http_headers?.["Authorization"]?.replace(/^Bearer /, "")
  return given || (file && readToken(file))
}

/** Follows a client's entry to the bridge: its files, its address and its token. */
export const serverEntry = Effect.fnUntraced(function* (given: unknown, bridgeUrl: string, fix: string) {
  if (given === undefined) return failed(`no MCP server ${SERVER_NAME}`, fix)
  const entry = yield* Schema.decodeUnknownEffect(Entry)(given)
  if (entry.enabled === false) return failed("the MCP server is disabled", fix)
  const gone = [entry.command, ...(entry.args ?? [])].find((path) => path?.startsWith("/") && !existsSync(path))
  if (gone) return failed(`${gone} is gone`, fix)
  const url = entry.url ?? entry.env?.["AGENT_RELAY_URL"] ?? bridgeUrlAt()
  if (URL.parse(url)?.port !== new URL(bridgeUrl).port) return failed(`it calls ${url}, not ${bridgeUrl}`, fix)
  const token = yield* attempt(() => tokenOf(entry))
  if (!token) return failed("the MCP server has no token", fix)
  return yield* callBridge({ url: bridgeUrl, token, method: "status", params: {} }).pipe(
    Effect.as(ok("registered, and the relay accepts its token")),
    Effect.catchTags({
      NoAnswer: () => Effect.succeed(ok("registered; its token is untried, as the bridge is down")),
      RelayError: ({ message }) =>
        Effect.succeed(failed(message, `Restart the relay. If the token was revoked, delete its file first. ${fix}`)),
    }),
  )
})

/** Asks a private server, which reads the same files as the user's and disturbs nobody. */
const askCodex = Effect.fnUntraced(
  function* (codex: string) {
    const settings = yield* resolveSettings({ codexHome: codexHome() })
    const rpc = yield* visitCodex((receive) =>
      Effect.map(spawnServer(settings, [codex, "app-server"], {}), (server) => stdioPipe(server, receive)),
    )
    return yield* Effect.all([rpc.request("account/read", {}), rpc.request("config/read", {})])
  },
  Effect.scoped,
  Effect.timeout("30 seconds"),
)

export const codexChecks = Effect.fnUntraced(function* (
  codex: string,
  bridgeUrl: string,
): Effect.fn.Return<ReadonlyArray<Finding>> {
  if (!existsSync(codexHome())) return [{ check: "codex server", ...failed(`${codexHome()} is missing`, RUN_SETUP) }]
  const answers = yield* Effect.cached(askCodex(codex))
  const login = Effect.map(answers, ([{ account, requiresOpenaiAuth }]) =>
    requiresOpenaiAuth && !account
      ? failed("not logged in, so mail to Codex waits", "Run `codex login`.")
      : ok(account ? "logged in" : "its provider needs none"),
  )
  const server = Effect.flatMap(answers, ([, { config }]) =>
    serverEntry(config.mcp_servers?.[SERVER_NAME], bridgeUrl, RUN_SETUP),
  )
  return [
    yield* check("codex login", login, "Run `codex`, and fix what it reports."),
    yield* check("codex server", server, RUN_SETUP),
  ]
})

export const daemon = Effect.gen(function* () {
  if (yield* daemonAnswers) return ok("running")
  return (yield* attempt(tuiStartsDaemon))
    ? warning("not running, so mail to Codex waits", "Open Codex, which starts it.")
    : failed("not running, and daemon_auto_start is off", "Run `codex app-server daemon start`, then reopen Codex.")
})

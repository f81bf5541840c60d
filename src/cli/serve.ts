import * as Effect from "effect/Effect"
import * as Yaml from "effect/encoding/Yaml"
import * as Logger from "effect/Logger"
import * as Result from "effect/Result"
import * as Schedule from "effect/Schedule"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { CONFIG_FILE, OPERATOR_TOKEN_FILE, readStatusFile, relayHome } from "../layers/home.ts"
import { fileLogger, logLine } from "../layers/Log.ts"
import { packageFile, shellQuote } from "../layers/packageFiles.ts"
import * as RelayLayer from "../layers/Relay.ts"
import { decodeConfig } from "../layers/Settings.ts"
import { Bridge } from "../services/Bridge.ts"
import { type RelayConfig, Settings } from "../services/Config.ts"
import { type JournalError, messageOf, SetupError } from "../services/Errors.ts"

/** JSON is YAML, so one parser reads both. */
export const readConfig = (file: string): Effect.Effect<RelayConfig, SetupError> =>
  Effect.try({
    try: () => Result.getOrThrow(Yaml.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file)))),
    catch: (error) => new SetupError({ message: `Cannot read ${file} as YAML or JSON in UTF-8: ${messageOf(error)}` }),
  }).pipe(Effect.flatMap(decodeConfig))

const howToConnect = (url: string, home: string): string => {
  const tokenFile = shellQuote(join(home, OPERATOR_TOKEN_FILE))
  return `Agent Relay is running at ${url}
  Home        ${home}
  Try it      printf 'Authorization: Bearer %s' "$(cat ${tokenFile})" | curl -sS -H @- -d '{"method":"status"}' ${url}
  MCP, HTTP   ${new URL("/mcp", url).href}, with a member's token as the bearer token
  MCP, stdio  AGENT_RELAY_URL=${url} AGENT_RELAY_TOKEN_FILE=<file> node ${shellQuote(packageFile("dist", "mcp.mjs"))}
  Members     list them under externalMembers in a file, and pass it with --config`
}

export const serve = Effect.fnUntraced(function* (options: {
  readonly config: string | undefined
  readonly home: string | undefined
}): Effect.fn.Return<never, SetupError | JournalError> {
  const file = options.config ?? join(relayHome(options.home), CONFIG_FILE)
  const fromFile = options.config === undefined && !existsSync(file) ? {} : yield* readConfig(file)
  const config = options.home === undefined ? fromFile : { ...fromFile, home: options.home }
  const loggers = [fileLogger(relayHome(config.home)), Logger.map(logLine, (line) => void process.stderr.write(line))]
  return yield* Effect.gen(function* () {
    const bridge = yield* Bridge
    const { home } = yield* Settings
    const url = yield* bridge.url
    // Whoever reads this text may look in status.json next.
    const isPublished = Effect.sync(() => readStatusFile(home).bridgeUrl === url)
    yield* Effect.repeat(isPublished, { until: (done) => done, schedule: Schedule.spaced(2), times: 500 })
    console.log(howToConnect(url, home))
    return yield* Effect.never
  }).pipe(
    Effect.provide(RelayLayer.layer(config)),
    Effect.provide(Logger.layer(loggers)),
    Effect.withTracerEnabled(false),
  )
})

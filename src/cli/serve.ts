import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Schedule from "effect/Schedule"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { CONFIG_FILE, OPERATOR_TOKEN_FILE, readStatusFile, relayHome } from "../layers/home.ts"
import { fileLogger, logLine } from "../layers/Log.ts"
import { packageFile, shellQuote } from "../layers/packageFiles.ts"
import * as RelayLayer from "../layers/Relay.ts"
import { Bridge } from "../services/Bridge.ts"
import { Settings } from "../services/Config.ts"
import { JournalError, type SetupError } from "../services/Errors.ts"
import { lazily } from "./access.ts"
import { type Configured, readConfig } from "./configFile.ts"
import { curlCommand, tokenFromFile } from "./curl.ts"

const RETRY_MS = 1000

interface Options {
  readonly config: string | undefined
  readonly home: string | undefined
}

/** A start with other settings than DSH's would end the tokens of the members that only its row lists. */
const configured = ({ config, home }: Options): Effect.Effect<Configured, SetupError> => {
  const file = config ?? join(relayHome(home), CONFIG_FILE)
  return config !== undefined || existsSync(file)
    ? Effect.map(readConfig(file), (config) => ({ file, config }))
    : lazily(
        () => import("./profileSettings.ts"),
        (module) => module.profileSettings(home),
      )
}

const howToConnect = (url: string, home: string, file: string | undefined): string => {
  const token = tokenFromFile(join(home, OPERATOR_TOKEN_FILE))
  return `Agent Relay is running at ${url}
  Home        ${home}
  Settings    ${file ?? "the defaults"}
  Try it      ${curlCommand(url, token, { method: "status" })}
  MCP, HTTP   ${new URL("/mcp", url).href}, with a member's token as the bearer token
  MCP, stdio  AGENT_RELAY_URL=${url} AGENT_RELAY_TOKEN_FILE=<file> node ${shellQuote(packageFile("dist", "mcp.mjs"))}
  Members     list them under externalMembers in ${file === undefined ? "a file, and pass it with --config" : "the settings"}`
}

export const serve = Effect.fnUntraced(function* (
  options: Options,
): Effect.fn.Return<never, SetupError | JournalError> {
  const given = options.home === undefined ? {} : { home: relayHome(options.home) }
  const { file, config: fromFile } = yield* configured(options)
  const config = { ...fromFile, ...given }
  const isOutage = (error: unknown): boolean => config.journalUrl !== undefined && error instanceof JournalError
  const loggers = [fileLogger(relayHome(config.home)), Logger.map(logLine, (line) => void process.stderr.write(line))]
  return yield* Effect.gen(function* () {
    const bridge = yield* Bridge
    const { home } = yield* Settings
    const url = yield* bridge.url
    // Whoever reads this text may look in status.json next.
    const isPublished = Effect.sync(() => readStatusFile(home).bridgeUrl === url)
    yield* Effect.repeat(isPublished, { until: (done) => done, schedule: Schedule.spaced(2), times: 500 })
    console.log(howToConnect(url, home, file))
    return yield* Effect.never
  }).pipe(
    Effect.provide(RelayLayer.layer(config)),
    // A machine may well start before its network or the database does.
    Effect.tapError((error) => (isOutage(error) ? Effect.logWarning(error.message) : Effect.void)),
    Effect.retry({ while: isOutage, schedule: Schedule.spaced(RETRY_MS) }),
    Effect.provide(Logger.layer(loggers)),
    Effect.withTracerEnabled(false),
  )
})

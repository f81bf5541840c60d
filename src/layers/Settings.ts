import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { chmodSync, mkdirSync } from "node:fs"
import { join, resolve } from "node:path"
import { fold } from "../programs/addressing.ts"
import { digest } from "../programs/ids.ts"
import { explainSchemaError, strictly } from "../programs/schemaErrors.ts"
import { defaults, RelayConfig, Settings } from "../services/Config.ts"
import { messageOf, SetupError } from "../services/Errors.ts"
import { ensureToken, readToken } from "./files.ts"
import { CODEX_TOKEN_FILE, codexHome, expand, OPERATOR_TOKEN_FILE, relayHome } from "./home.ts"

const invalid = (problem: string): SetupError => new SetupError({ message: `Bad configuration. ${problem}` })

/** An empty file and a row with no `config` both mean the defaults. */
export const decodeConfig = (input: unknown): Effect.Effect<RelayConfig, SetupError> =>
  Schema.decodeUnknownEffect(
    RelayConfig,
    strictly,
  )(input ?? {}).pipe(Effect.mapError((error) => invalid(explainSchemaError(error))))

const path = (text: string): string => resolve(expand(text))

const bindings = Effect.fnUntraced(function* (config: RelayConfig, reservedHashes: ReadonlyArray<string>) {
  const members: Array<{ id: string; tokenHash: string }> = []
  const ids = new Set<string>()
  const hashes = new Set(reservedHashes)
  for (const { id, token, tokenFile = "" } of config.externalMembers ?? []) {
    const tokenHash = yield* Effect.try({
      try: () => digest(token ?? readToken(path(tokenFile))),
      catch: (error) => invalid(`externalMembers: cannot use the tokenFile of ${id}: ${messageOf(error)}.`),
    })
    if (ids.has(fold(id))) return yield* invalid(`externalMembers: ${id} is listed twice. Remove one.`)
    if (hashes.has(tokenHash))
      return yield* invalid(`externalMembers: ${id} has another member's token. Give it its own.`)
    ids.add(fold(id))
    hashes.add(tokenHash)
    members.push({ id, tokenHash })
  }
  return members
})

/** Fills in the defaults. It touches no file but the members' token files. */
export const resolveSettings = Effect.fnUntraced(function* (
  config: RelayConfig,
  tokenHashes: Settings["Service"]["tokenHashes"],
): Effect.fn.Return<Settings["Service"], SetupError> {
  return {
    ...defaults,
    ...config,
    home: relayHome(config.home),
    codexHome: config.codexHome === undefined ? codexHome() : path(config.codexHome),
    codexCwd: path(config.codexCwd ?? "."),
    codexExecutable: expand(config.codexExecutable ?? defaults.codexExecutable),
    codexProxy: config.codexProxy && path(config.codexProxy),
    codexAttachTokenFile: config.codexAttachTokenFile && path(config.codexAttachTokenFile),
    externalMembers: yield* bindings(config, Object.values(tokenHashes)),
    tokenHashes,
  }
})

/** Validates the configuration, and makes the home and its token files if they are missing. */
export const layer = (input: unknown): Layer.Layer<Settings, SetupError> =>
  Layer.effect(
    Settings,
    Effect.gen(function* () {
      const config = yield* decodeConfig(input)
      const home = relayHome(config.home)
      const tokenHashes = yield* Effect.try({
        try: () => {
          mkdirSync(home, { recursive: true, mode: 0o700 })
          chmodSync(home, 0o700)
          const hashOf = (file: string): string => digest(ensureToken(join(home, file)))
          return { operator: hashOf(OPERATOR_TOKEN_FILE), codex: hashOf(CODEX_TOKEN_FILE) }
        },
        catch: (error) =>
          new SetupError({
            message: `Cannot use ${home} as the relay's home: ${messageOf(error)}. Fix that, or set another home.`,
          }),
      })
      return yield* resolveSettings(config, tokenHashes)
    }),
  )

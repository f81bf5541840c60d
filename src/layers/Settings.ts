import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { chmodSync, rmSync } from "node:fs"
import { hostname } from "node:os"
import { join } from "node:path"
import { fold } from "../programs/names.ts"
import { digest, newToken } from "../programs/ids.ts"
import { explainSchemaError, strictly } from "../programs/schemaErrors.ts"
import { defaults, RelayConfig, Settings } from "../services/Config.ts"
import { messageOf, SetupError } from "../services/Errors.ts"
import { ensureFile, ensureToken, makeDirectory, readToken, replaceFile } from "./files.ts"
import {
  absolute,
  CODEX_TOKEN_FILE,
  codexHome,
  expand,
  JOURNAL_URL_FILE,
  MACHINE_FILE,
  OPERATOR_TOKEN_FILE,
  relayHome,
} from "./home.ts"

export const badConfiguration = (problem: string): SetupError =>
  new SetupError({ message: `Bad configuration. ${problem}` })

/** An empty file and a row with no `config` both mean the defaults. */
export const decodeConfig = (input: unknown): Effect.Effect<RelayConfig, SetupError> =>
  Schema.decodeUnknownEffect(
    RelayConfig,
    strictly,
  )(input ?? {}).pipe(Effect.mapError((error) => badConfiguration(explainSchemaError(error))))

const bindings = Effect.fnUntraced(function* (config: RelayConfig, reservedHashes: ReadonlyArray<string>) {
  const members: Array<{ id: string; tokenHash: string }> = []
  const ids = new Set<string>()
  const hashes = new Set(reservedHashes)
  for (const { id, token, tokenFile = "" } of config.externalMembers ?? []) {
    const tokenHash = yield* Effect.try({
      try: () => digest(token ?? readToken(absolute(tokenFile))),
      catch: (error) => badConfiguration(`externalMembers: cannot use the tokenFile of ${id}: ${messageOf(error)}.`),
    })
    if (ids.has(fold(id))) return yield* badConfiguration(`externalMembers: ${id} is listed twice. Remove one.`)
    if (hashes.has(tokenHash))
      return yield* badConfiguration(`externalMembers: ${id} has another member's token. Give it its own.`)
    ids.add(fold(id))
    hashes.add(tokenHash)
    members.push({ id, tokenHash })
  }
  return members
})

/** The random part keeps two homes apart that share a host name: they must never take each other for one machine. */
const machineOf = (home: string): Effect.Effect<string, SetupError> =>
  Effect.try({
    try: () => {
      const host =
        hostname()
          .toLowerCase()
          .match(/[a-z0-9-]{1,24}/)?.[0] ?? "machine"
      const text = ensureFile(join(home, MACHINE_FILE), `${host}-${newToken().slice(0, 6)}`)
      const name = fold(new TextDecoder().decode(text))
      if (!/^[a-z0-9][a-z0-9._-]{0,63}$/.test(name))
        throw new Error("it must hold one name of letters, digits, dots or dashes")
      return name
    },
    catch: (error) => badConfiguration(`Cannot use ${join(home, MACHINE_FILE)}: ${messageOf(error)}.`),
  })

/** Fills in the defaults. It touches no file but the members' token files and, with `journalUrl`, the machine's name. */
export const resolveSettings = Effect.fnUntraced(function* (
  config: RelayConfig,
  tokenHashes: Settings["Service"]["tokenHashes"] = { operator: "", codex: "" },
): Effect.fn.Return<Settings["Service"], SetupError> {
  return {
    ...defaults,
    ...config,
    home: relayHome(config.home),
    machine: config.journalUrl === undefined ? "" : yield* machineOf(relayHome(config.home)),
    codexHome: config.codexHome === undefined ? codexHome() : absolute(config.codexHome),
    codexCwd: absolute(config.codexCwd ?? "."),
    hasCodexCwd: config.codexCwd !== undefined,
    codexExecutable: expand(config.codexExecutable ?? defaults.codexExecutable),
    codexProxy: config.codexProxy && absolute(config.codexProxy),
    codexAttachTokenFile: config.codexAttachTokenFile && absolute(config.codexAttachTokenFile),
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
          makeDirectory(home)
          chmodSync(home, 0o700)
          if (config.journalUrl === undefined) rmSync(join(home, JOURNAL_URL_FILE), { force: true })
          else replaceFile(join(home, JOURNAL_URL_FILE), config.journalUrl)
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

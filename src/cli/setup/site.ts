import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { absolute, CONFIG_FILE, expand, relayHome } from "../../layers/home.ts"
import { decodeConfig } from "../../layers/Settings.ts"
import { defaults, type RelayConfig } from "../../services/Config.ts"
import { SetupError } from "../../services/Errors.ts"
import { type Editable, valueIn } from "./edits.ts"
import { asTable, without } from "./formats.ts"
import { attempt } from "./plan.ts"
import { DEFAULT_PROFILE, patchOf, rowConfig } from "./profile.ts"
import { onPath } from "./programs.ts"
import { EXPRESSION, yaml } from "./yaml.ts"

export interface Places {
  readonly home: string | undefined
  readonly dshHome: string | undefined
  readonly codexHome: string | undefined
  readonly agentsHome: string | undefined
  readonly profile: string | undefined
}

/** What is on this machine, and where the relay goes. */
export interface Site {
  readonly dsh: string | undefined
  readonly codex: string | undefined
  readonly profile: string
  readonly home: string
  readonly agentsHome: string
  /** Holds the relay's configuration: the profile's patch, or with no DSH the file that `serve` reads. */
  readonly configFile: Editable
  readonly config: unknown
}

const serveConfig = (home: string): Editable => ({
  file: join(home, CONFIG_FILE),
  format: yaml,
  remove: (value) => value,
  ownPart: (value) => value ?? undefined,
})

const isExpression = (value: unknown): boolean => typeof value === "string" && value.startsWith(EXPRESSION)

const pathIn = (config: unknown, key: string): string | undefined => {
  const value = asTable(config)[key]
  if (isExpression(value)) throw new Error(`The row's ${key} is a !!js expression. Write the path itself there.`)
  return typeof value === "string" ? value : undefined
}

/** The hosts' homes go into the environment, where the hosts' own commands and `expand` look for them. */
const survey = (places: Places): Site => {
  const { profile = DEFAULT_PROFILE } = places
  if (!/^\w[\w.-]*$/.test(profile)) throw new Error(`--profile takes a profile's name, such as web, not "${profile}".`)
  for (const flag of ["home", "dshHome", "codexHome", "agentsHome"] as const) {
    if (places[flag]?.trim() === "") throw new Error("A home was given as an empty path. Name a directory.")
  }
  if (places.dshHome) process.env["DSH_HOME"] = absolute(places.dshHome)
  const [dsh] = onPath("dsh")
  const row = dsh ? rowConfig(profile) : undefined
  const home = relayHome(places.home ?? pathIn(row, "home"))
  const configFile = dsh ? patchOf(profile) : serveConfig(home)
  // A relay that ran without DSH keeps its members when DSH arrives.
  const config = row ?? valueIn(serveConfig(home))
  const codexHome = places.codexHome ?? pathIn(config, "codexHome")
  if (codexHome) process.env["CODEX_HOME"] = absolute(codexHome)
  const executable = expand(pathIn(config, "codexExecutable") ?? defaults.codexExecutable)
  const codex = executable.includes("/") && existsSync(executable) ? executable : onPath(executable)[0]
  const agentsHome = absolute(places.agentsHome ?? (process.env["DSH_AGENTS_HOME"] || "~/.agents"))
  return { dsh, codex, profile, home, agentsHome, configFile, config }
}

/** The configuration, checked as far as that is possible without evaluating `!!js`. */
export const knownConfig = Effect.fnUntraced(function* (site: Site): Effect.fn.Return<RelayConfig, SetupError> {
  const table = asTable(site.config)
  const computed = Object.keys(table).filter((key) => isExpression(table[key]))
  const needed = computed.find((key) => ["bridgePort", "externalMembers", "codexMember"].includes(key))
  if (needed) {
    const message = `${site.configFile.file}: ${needed} is a !!js expression. Write the value itself there.`
    return yield* new SetupError({ message })
  }
  return yield* Effect.mapError(
    decodeConfig(computed.length === 0 ? site.config : without(table, ...computed)),
    ({ message }) => new SetupError({ message: `${site.configFile.file}: ${message}` }),
  )
})

export const surveyed = (places: Places): Effect.Effect<Site, SetupError> => attempt(() => survey(places))

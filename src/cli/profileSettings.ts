import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { basename, dirname } from "node:path"
import { relayHome } from "../layers/home.ts"
import { decodeConfig } from "../layers/Settings.ts"
import { fold } from "../programs/names.ts"
import type { RelayConfig } from "../services/Config.ts"
import { SetupError } from "../services/Errors.ts"
import type { Configured } from "./configFile.ts"
import { mentionsRelay } from "./setup/edits.ts"
import { asTable, type Table } from "./setup/formats.ts"
import { attempt } from "./setup/plan.ts"
import { DEFAULT_PROFILE, patchOf, profileNames, rowConfig } from "./setup/profile.ts"
import { EXPRESSION } from "./setup/yaml.ts"

interface Row {
  readonly file: string
  readonly home: string
  readonly config: Table
}

const allRows = (): ReadonlyArray<Row> =>
  Arr.union([DEFAULT_PROFILE], profileNames()).flatMap((profile) => {
    const patch = patchOf(profile)
    const given = mentionsRelay(patch) ? rowConfig(profile) : undefined
    if (given === undefined) return []
    const config = asTable(given)
    const { home } = config
    return { file: patch.file, config, home: relayHome(typeof home === "string" ? home : undefined) }
  })

/** With no home given, a row's own home counts, unless another row has the default one. */
const rowsFor = (given: string | undefined): ReadonlyArray<Row> => {
  const home = relayHome(given)
  const rows = allRows()
  const own = rows.filter((row) => row.home === home)
  if (own.length > 0) return own
  if (given === undefined) return rows.filter((row) => row.home === rows[0]?.home)
  if (basename(home) !== basename(relayHome(undefined))) return []
  // It may be the default home of another DSH home, which `$DSH_HOME` in its rows then stands for.
  process.env["DSH_HOME"] = dirname(home)
  return allRows().filter((row) => row.home === home)
}

const decodeRow = ({ file, config }: Row): Effect.Effect<RelayConfig, SetupError> => {
  const computed = Object.keys(config).find((key) => JSON.stringify(config[key]).includes(`"${EXPRESSION}`))
  const problem = `${computed} has a !!js expression, which only DSH can evaluate. Write the value itself there, or give serve a file with --config.`
  return Effect.mapError(
    computed === undefined ? decodeConfig(config) : Effect.fail({ message: problem }),
    ({ message }) => new SetupError({ message: `${file}: ${message}` }),
  )
}

/** What DSH runs the home's relay with. Profiles that share the home add up their members, as they do when they run. */
export const profileSettings = Effect.fnUntraced(function* (
  home: string | undefined,
): Effect.fn.Return<Configured, SetupError> {
  const rows = yield* attempt(() => rowsFor(home))
  const configs = yield* Effect.forEach(rows, decodeRow)
  const listed = configs.flatMap((config) => config.externalMembers ?? [])
  const externalMembers = Arr.dedupeWith(listed, (left, right) => fold(left.id) === fold(right.id))
  return { file: rows[0]?.file, config: { ...configs[0], externalMembers } }
})

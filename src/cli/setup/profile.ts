import { existsSync, readdirSync } from "node:fs"
import { basename, join } from "node:path"
import { dshHome } from "../../layers/home.ts"
import { PACKAGE_NAME } from "../../services/version.ts"
import { type Editable, valueIn } from "./edits.ts"
import { asTable, json, parseFile, type Table } from "./formats.ts"
import { type Plan, step } from "./plan.ts"
import { commandLine, onPath, run } from "./programs.ts"
import { readText } from "./textFile.ts"
import { yaml } from "./yaml.ts"

export const DEFAULT_PROFILE = "web"
export const RELAY_ROW = "agent-relay"
export const CODEX_MODE_ROW = "codex-mode"
const PREDECESSOR = "dsh-agent-relay"

const inProfiles = (...path: ReadonlyArray<string>): string => join(dshHome(), "profiles", ...path)

export const rowsOf = (value: unknown): ReadonlyArray<Table> => (Array.isArray(value) ? value.map(asTable) : [])

const isOwnRow = ({ id }: Table): boolean => id === RELAY_ROW || id === CODEX_MODE_ROW

export const patchOf = (profile: string): Editable => ({
  file: inProfiles(profile, "cordis.patch.yml"),
  format: yaml,
  remove: (value) => (Array.isArray(value) ? rowsOf(value).filter((row) => !isOwnRow(row)) : value),
  ownPart: (value) => (rowsOf(value).some(isOwnRow) ? rowsOf(value).filter(isOwnRow) : undefined),
})

/** A later entry's `config` replaces an earlier one's whole. */
const configured = (rows: ReadonlyArray<Table>, id: string): Table | undefined =>
  rows.findLast((row) => row["id"] === id && "config" in row)

export const rowConfig = (profile: string): unknown => {
  const patch = patchOf(profile)
  const value = valueIn(patch) ?? []
  if (!Array.isArray(value) || !value.every((row) => row === asTable(row))) {
    throw new Error(`${patch.file} must be a list of patch entries, such as "- id: NAME". Fix it, and try again.`)
  }
  if (rowsOf(value).some(({ insert }) => rowsOf(insert).some(({ id }) => id === RELAY_ROW))) {
    throw new Error(`${patch.file} inserts a row ${RELAY_ROW} of its own. Move it out of "insert", and drop its name.`)
  }
  return configured(rowsOf(value), RELAY_ROW)?.["config"]
}

export const withRowEnabled = (value: unknown, id: string, config?: Table): ReadonlyArray<Table> => {
  const present = rowsOf(value)
  const rows = present.some((row) => row["id"] === id) ? present : [...present, { id }]
  const last = rows.findLast((row) => row["id"] === id)
  const holder = configured(rows, id) ?? last
  return rows.map((row) => ({
    ...row,
    ...(row === last && { disabled: false }),
    ...(row === holder && config && { config }),
  }))
}

const readManifest = (file: string): Table => asTable(parseFile(json, file, readText(file)))

const dependency = (profile: string, name: string): unknown =>
  asTable(readManifest(inProfiles(profile, "package.json"))["dependencies"])[name]

/** The version of the bundle that the profile loads. */
export const installedVersion = (profile: string): string | undefined => {
  const { version } = readManifest(inProfiles(profile, "node_modules", PACKAGE_NAME, "package.json"))
  return typeof version === "string" && dependency(profile, PACKAGE_NAME) ? version : undefined
}

export const profileNames = (): ReadonlyArray<string> => (existsSync(inProfiles()) ? readdirSync(inProfiles()) : [])

export const profilesWithRelay = (): ReadonlyArray<string> =>
  profileNames().filter((name) => dependency(name, PACKAGE_NAME))

const pluginCommand = (profile: string, ...args: ReadonlyArray<string>): Plan => {
  const words = ["plugin", "--profile", profile, ...args]
  for (const program of ["dsh", "pnpm"]) {
    if (onPath(program).length > 0) continue
    throw new Error(`The plugins of DSH's profile ${profile} need ${program}, which is not on PATH. Install it first.`)
  }
  return [step(`Run ${commandLine("dsh", ...words)}`, () => run("dsh", ...words))]
}

export const addBundle = (profile: string, bundle: string): Plan => {
  if (dependency(profile, PREDECESSOR)) {
    const command = commandLine("dsh", "plugin", "--profile", profile, "remove", PREDECESSOR)
    throw new Error(`${PREDECESSOR} has the same row as this relay. Run \`${command}\` first; the row's config stays.`)
  }
  const current = String(dependency(profile, PACKAGE_NAME)).endsWith(basename(bundle)) && installedVersion(profile)
  return current ? [] : pluginCommand(profile, "add", `file:${bundle}`)
}

export const removeBundle = (profile: string): Plan =>
  dependency(profile, PACKAGE_NAME) ? pluginCommand(profile, "remove", PACKAGE_NAME) : []

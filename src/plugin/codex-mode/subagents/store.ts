import * as Schema from "effect/Schema"
import { existsSync, readFileSync } from "node:fs"
import { saveFile } from "../../../layers/files.ts"
import { digest } from "../../../programs/ids.ts"
import { messageOf } from "../../../services/Errors.ts"
import {
  BUILT_IN,
  ID_PATTERN,
  isBuiltIn,
  LIMITS,
  type Pins,
  type Saved,
  type SubagentType,
} from "../../../ui/settings/contract.ts"
import { dataFile, type Host } from "./host.ts"

// Plain files serve both DSH lines, whose own settings stores have nothing in common.

const pin = Schema.optional(Schema.NonEmptyString)
const pins = { provider: pin, model: pin, reasoningEffort: pin, preset: pin }
const words = (limit: number): Schema.String =>
  Schema.String.check(Schema.isPattern(/\S/, { expected: "text that is not blank" }), Schema.isMaxLength(limit))

/** Decoding drops unknown fields, such as `instructions`. */
const decodeTypes = Schema.decodeUnknownSync(
  Schema.Struct({
    types: Schema.Array(
      Schema.Struct({
        id: Schema.String.check(Schema.isPattern(new RegExp(`^${ID_PATTERN}$`))),
        name: words(LIMITS.name),
        description: words(LIMITS.description),
        ...pins,
      }),
    ).check(Schema.isMaxLength(LIMITS.types)),
  }),
)

export class Conflict extends Error {}

const savedFrom = (document: unknown): Saved => {
  const given = decodeTypes(document).types
  const repeated = given.find(({ id }, index) => given.findIndex((other) => other.id === id) !== index)
  if (repeated) throw new Error(`Two types have the id "${repeated.id}"`)
  const types = [
    ...BUILT_IN.map((builtIn) => given.find(({ id }) => id === builtIn.id) ?? builtIn),
    ...given.filter(({ id }) => !isBuiltIn(id)),
  ]
  // Unlike a counter, a digest also notices an edit by hand, and survives a restart.
  return { types, revision: digest(JSON.stringify(types)) }
}

const read = <A>(file: string, decode: (document: unknown) => A): A | undefined => {
  try {
    return existsSync(file) ? decode(JSON.parse(new TextDecoder().decode(readFileSync(file)))) : undefined
  } catch (cause) {
    throw new Error(`${file} cannot be used: ${messageOf(cause)}. Correct or delete that file.`, { cause })
  }
}

const write = (file: string, document: object): void => saveFile(file, `${JSON.stringify(document, null, 2)}\n`)

const typesFile = (host: Host): string => dataFile(host, "subagent-types.json")

export const loadTypes = (host: Host): Saved => read(typesFile(host), savedFrom) ?? savedFrom({ types: [] })

/** Synchronous, so that no other page's save comes between the check and the write. */
export const saveTypes = (host: Host, document: unknown): Saved => {
  const { revision } = Schema.decodeUnknownSync(Schema.Struct({ revision: Schema.String }))(document)
  const saved = savedFrom(document)
  if (revision !== loadTypes(host).revision) throw new Conflict("The types were changed elsewhere. Load them again.")
  write(typesFile(host), { types: saved.types })
  return saved
}

export const findType = (host: Host, id: unknown): SubagentType => {
  const { types } = loadTypes(host)
  const found = types.find((type) => type.id === id)
  if (found) return found
  const problem = id === undefined ? "agent_type is required" : `There is no agent_type ${JSON.stringify(id)}`
  throw new Error(`${problem}. Use one of: ${types.map((type) => type.id).join(", ")}.`)
}

// A child's choices stay out of its log, because an event of our own would make the log unloadable.
const childFile = (host: Host, id: string): string => dataFile(host, "subagents", `${encodeURIComponent(id)}.json`)

export const loadChoices = (host: Host, childId: string): Pins | undefined =>
  read(childFile(host, childId), Schema.decodeUnknownSync(Schema.Struct(pins)))

export const saveChoices = (host: Host, childId: string, choices: Pins): void =>
  write(childFile(host, childId), choices)

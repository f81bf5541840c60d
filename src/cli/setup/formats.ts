import * as Toml from "@decimalturn/toml-patch"
import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { isDeepStrictEqual } from "node:util"
import { messageOf } from "../../services/Errors.ts"
import { styledLike, withoutBom } from "./textFile.ts"

export type Table = Readonly<Record<string, unknown>>

export const asTable = (value: unknown): Table => (Predicate.isObject(value) ? value : {})

export const without = (table: Table, ...keys: ReadonlyArray<string>): Table =>
  Object.fromEntries(Object.entries(table).filter(([key]) => !keys.includes(key)))

export interface Format {
  readonly name: string
  readonly parse: (text: string) => unknown
  /**
   * Ways to make `text` mean `wanted`, the one that disturbs it least first.
   * Any may throw or be wrong, but the first can always fill an empty text.
   */
  readonly writers: NonEmptyReadonlyArray<(text: string, wanted: unknown) => string>
}

export const parseFile = (format: Format, file: string, text = ""): unknown => {
  try {
    return format.parse(withoutBom(text))
  } catch (error) {
    // The TOML parser gives its cause last and the others first. The other lines quote the file, secrets included.
    const cause = messageOf(error)
      .trim()
      .split("\n")
      .at(format === toml ? -1 : 0)
      ?.replace(/[:.]$/, "")
    const line = Predicate.hasProperty(error, "line") ? `line ${String(error.line)}: ` : ""
    throw new Error(`${file} is not valid ${format.name} (${line}${cause}). Fix it, and try again.`)
  }
}

/** Parsers differ in the prototypes that they give to tables. */
export const sameValue = (left: unknown, right: unknown): boolean =>
  isDeepStrictEqual(structuredClone(left), structuredClone(right))

/** The text with its value changed. A result counts only if it parses to exactly the wanted value. */
export const rewrite = (
  format: Format,
  file: string,
  text: string | undefined,
  change: (value: unknown) => unknown,
): string | undefined => {
  const value = parseFile(format, file, text)
  const wanted = change(value)
  if (sameValue(value, wanted)) return text
  for (const write of format.writers) {
    const edited = Result.try(() => styledLike(text ?? "", write(withoutBom(text ?? ""), wanted))).pipe(
      Result.flatMap((draft) => Result.try(() => sameValue(parseFile(format, file, draft), wanted) && draft)),
      Result.getOrElse(() => false as const),
    )
    if (edited !== false) return edited
  }
  throw new Error(`Cannot edit ${file} without changing its other settings. Edit it by hand, as docs/setup.md shows.`)
}

export const endingInNewline = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`)

/** What `wanted` has that `present` lacks. */
const additions = (present: Table, wanted: Table): Table =>
  Object.fromEntries(
    Object.entries(wanted)
      .filter(([key, value]) => !sameValue(present[key], value))
      .map(([key, value]) => [key, key in present ? additions(asTable(present[key]), asTable(value)) : value]),
  )

const appendTables = (text: string, wanted: unknown): string => {
  const added = Toml.stringify(additions(asTable(Toml.parse(text)), asTable(wanted)), { inlineTableStart: 3 })
  // A header with no keys of its own says nothing, and may be in the file already.
  const tables = added.replace(/^\[.*\]\n+(?=\[)/gm, "")
  return `${endingInNewline(text)}${text.trim() === "" ? "" : "\n"}${tables}`
}

const hasTables = (value: unknown, header: Table): boolean =>
  Object.entries(header).every(
    ([key, inner]) => key in asTable(value) && hasTables(asTable(value)[key], asTable(inner)),
  )

/** The library's patch would take the comments above the next table along with a removed one. */
const dropTables = (text: string, wanted: unknown): string => {
  let kept = true
  const lines = text.split(/(?<=\n)/).filter((line) => {
    if (line.startsWith("[")) kept = hasTables(wanted, asTable(Toml.parse(line)))
    return kept || line.trimStart().startsWith("#")
  })
  return lines.join("")
}

export const toml: Format = {
  name: "TOML",
  parse: (text) => Toml.parse(text),
  writers: [appendTables, dropTables, (text, wanted) => Toml.patch(text, wanted)],
}

export const writeJson = (text: string, wanted: unknown): string =>
  `${JSON.stringify(wanted, null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`

export const json: Format = { name: "JSON", parse: (text) => JSON.parse(text.trim() || "{}"), writers: [writeJson] }

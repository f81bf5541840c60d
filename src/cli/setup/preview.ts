import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as TextDiff from "effect/TextDiff"
import type { Format } from "./formats.ts"

const SECRET_KEY = /secret|password|authorization|(token|key|headers|journalUrl)$/i

const withoutSecrets = (value: unknown): unknown => {
  if (Array.isArray(value)) return value.map(withoutSecrets)
  if (!Predicate.isObject(value) || Predicate.isDate(value)) return value
  return Record.map(value, (inner, key) => (SECRET_KEY.test(String(key)) ? "<hidden>" : withoutSecrets(inner)))
}

/** The change to a value, in its file's syntax. It is written afresh, as a line of the file can hold others' secrets. */
export const preview = (format: Format, file: string, before: unknown, after: unknown): string => {
  const shown = (value: unknown): string => (value === undefined ? "" : format.writers[0]("", withoutSecrets(value)))
  const diff = TextDiff.lines(shown(before), shown(after))
  // The hunks' line numbers are not the file's.
  return TextDiff.unified(diff, { context: 1, fromFile: file, toFile: file }).replace(/^@@.*/gm, "@@").trimEnd()
}

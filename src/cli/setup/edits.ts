import * as Schema from "effect/Schema"
import { existsSync, lstatSync, readFileSync, rmSync } from "node:fs"
import { basename, join } from "node:path"
import { saveFile } from "../../layers/files.ts"
import { digest } from "../../programs/ids.ts"
import { SERVER_NAME } from "../../services/version.ts"
import { type Format, parseFile, rewrite, sameValue } from "./formats.ts"
import { type Plan, step } from "./plan.ts"
import { preview } from "./preview.ts"
import { ensureEditable, readText } from "./textFile.ts"

/** One of the user's files, and how to take the relay out of its value. */
export interface Editable {
  readonly file: string
  readonly format: Format
  readonly remove: (value: unknown) => unknown
  /** The value with nothing but the relay in it, if it is there. A dry run shows no more than this. */
  readonly ownPart: (value: unknown) => unknown
}

export const backupDirectory = (home: string): string => join(home, "backups")

/** The file before the relay was in it, valid for as long as nobody else changes what setup `left`. */
const Undo = Schema.fromJsonString(Schema.Struct({ original: Schema.optional(Schema.String), left: Schema.String }))

const undoFile = (home: string, file: string): string =>
  join(backupDirectory(home), `${basename(file)}.${digest(file).slice(0, 8)}.undo`)

/** Parsing alone cannot bring back the exact bytes, such as a missing last newline. */
const withoutRelay = (home: string, { file, format, remove }: Editable, text?: string): string | undefined => {
  const undo = Schema.decodeUnknownOption(Undo)(readText(undoFile(home, file)))
  if (undo._tag === "None" || undo.value.left !== text) return rewrite(format, file, text, remove)
  // A file that setup made may since have been moved behind a link. Deleting the link would leave the relay in it.
  const isLink = lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()
  return undo.value.original ?? (isLink ? rewrite(format, file, text, remove) : undefined)
}

const editStep = (
  home: string,
  { file, format, ownPart }: Editable,
  summary: string,
  edit: (text: string | undefined) => string | undefined,
  remember: (before: string | undefined, after: string) => void = () => {},
): Plan => {
  const [planned, text] = [edit(readText(file)), readText(file)]
  if (planned === text) return []
  ensureEditable(file)
  const apply = (): void => {
    // An earlier step, or the file's own program, may have written it since the plan was made.
    const before = readText(file)
    const after = edit(before)
    const time = new Date().toISOString().replaceAll(":", "-")
    if (before !== undefined) saveFile(join(backupDirectory(home), `${time}-${basename(file)}`), before)
    if (after === undefined) return rmSync(file, { force: true })
    remember(before, after)
    saveFile(file, after)
  }
  const [present, wanted] = [text, planned].map((version) => ownPart(parseFile(format, file, version)))
  return [{ ...step(`${summary} ${file}`, apply), diff: preview(format, file, present, wanted) }]
}

export const addTo = (home: string, target: Editable, summary: string, add: (value: unknown) => unknown): Plan =>
  editStep(
    home,
    target,
    summary,
    (text) => rewrite(target.format, target.file, text, add),
    (before, left) => {
      const original = withoutRelay(home, target, before)
      saveFile(undoFile(home, target.file), Schema.encodeSync(Undo)({ original, left }))
    },
  )

/** A file that never had the relay in it need not even parse. */
export const mentionsRelay = ({ file }: Editable): boolean =>
  existsSync(file) && readFileSync(file).includes(SERVER_NAME)

export const removeFrom = (home: string, target: Editable, summary: string): Plan => {
  if (!mentionsRelay(target)) return []
  const value = valueIn(target)
  if (sameValue(value, target.remove(value))) return []
  return editStep(home, target, summary, (text) => withoutRelay(home, target, text))
}

export const valueIn = ({ file, format }: Editable): unknown => parseFile(format, file, readText(file))

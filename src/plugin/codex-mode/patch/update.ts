import { endsWithBreak, type Line, lineAt } from "./lines.ts"
import { type Chunk, type Edit, PatchError } from "./parse.ts"
import { seek } from "./seek.ts"

const BOM = Buffer.from("\uFEFF")

/** The bytes from `start` to `end` give way to these lines. */
interface Splice {
  readonly start: number
  readonly end: number
  readonly added: ReadonlyArray<string>
}

const oldLines = (edits: ReadonlyArray<Edit>): Array<string> =>
  edits.filter(({ sign }) => sign !== "+").map(({ text }) => text)

/** A chunk often ends in an empty line that only stands for the file's last line break. */
const withoutLastEmptyLine = (edits: ReadonlyArray<Edit>): ReadonlyArray<Edit> => {
  const lastOld = edits.findLastIndex(({ sign }) => sign !== "+")
  const lastNew = edits.findLastIndex(({ sign }) => sign !== "-")
  return edits.flatMap(({ sign, text }, index): Array<Edit> => {
    const isOld = sign !== "+" && index !== lastOld
    const isNew = sign !== "-" && !(index === lastNew && text === "")
    return isOld || isNew ? [{ sign: isOld && isNew ? " " : isOld ? "-" : "+", text }] : []
  })
}

/** Context is in no splice, so it keeps its own bytes and endings. */
const splicesOf = (edits: ReadonlyArray<Edit>, matched: ReadonlyArray<Line>, from: number): Array<Splice> => {
  let offset = matched[0]?.start ?? from
  let taken = 0
  return edits.flatMap(({ sign, text }) => {
    const start = offset
    if (sign !== "+") offset = matched[taken++]?.next ?? offset
    return sign === " " ? [] : { start, end: offset, added: sign === "+" ? [text] : [] }
  })
}

const locate = (file: Buffer, path: string, chunks: ReadonlyArray<Chunk>): Array<Splice> => {
  let from = 0
  const appended: Array<Splice> = []
  const inPlace = chunks.flatMap(({ anchor, edits, atEnd }) => {
    if (anchor !== undefined) {
      const [line] = seek(file, [anchor], from, false) ?? []
      if (line === undefined)
        throw new PatchError(`Failed to find context '${anchor}' in ${path}. Read the file again.`)
      from = line.next
    }
    const pattern = oldLines(edits)
    if (pattern.length === 0 && anchor !== undefined && !atEnd) return splicesOf(edits, [], from)
    if (pattern.length === 0) {
      for (const splice of splicesOf(edits, [], file.length)) appended.push(splice)
      return []
    }
    for (const tried of pattern.at(-1) === "" ? [edits, withoutLastEmptyLine(edits)] : [edits]) {
      const matched = seek(file, oldLines(tried), from, atEnd)
      if (matched === undefined) continue
      const splices = splicesOf(tried, matched, from)
      from = matched.at(-1)?.next ?? from
      return splices
    }
    throw new PatchError(
      `Failed to find expected lines in ${path}. Read the file again; chunks must be in its order.\n${pattern.join("\n")}`,
    )
  })
  return [...inPlace, ...appended]
}

/** A model that has read the file with a command has seen its BOM, and may quote it with the first line. */
const quotesBom = ([first]: ReadonlyArray<Chunk>): boolean =>
  (first?.anchor ?? oldLines(first?.edits ?? [])[0] ?? "").startsWith("\uFEFF")

/** The updated file, as slices of the original and the new lines between them. */
export const updated = (original: Buffer, path: string, chunks: ReadonlyArray<Chunk>): Array<Buffer> => {
  const bom = original.subarray(0, original.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0)
  const file = original.subarray(bom.length)
  const first = lineAt(file, 0)
  const ending = file.toString("latin1", first.end, first.next) || "\n"
  const quoted = quotesBom(chunks) ? bom.length : 0
  const splices = locate(quoted > 0 ? original : file, path, chunks)
  // Where a quoted BOM goes with its line, the added lines decide whether the file has one.
  const pieces = splices.some(({ start, end }) => start < quoted && end > start) ? [] : [bom]
  let offset = 0
  for (const { start, end, added } of splices) {
    const kept = file.subarray(offset, Math.max(0, start - quoted))
    // A last line with no break gets one only when something now follows it.
    const lacksBreak = kept.length > 0 && !endsWithBreak(kept)
    pieces.push(kept, Buffer.from((lacksBreak ? ending : "") + added.map((text) => text + ending).join("")))
    offset = Math.max(0, end - quoted)
  }
  return [...pieces, file.subarray(offset)]
}

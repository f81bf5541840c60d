export class PatchError extends Error {}

export interface Edit {
  readonly sign: " " | "-" | "+"
  readonly text: string
}

export interface Chunk {
  /** A line after which the search for this chunk begins. */
  readonly anchor: string | undefined
  readonly edits: Array<Edit>
  atEnd: boolean
}

export type Operation =
  | { readonly kind: "add"; readonly path: string; content: string }
  | { readonly kind: "delete"; readonly path: string }
  | { readonly kind: "update"; readonly path: string; moveTo: string | undefined; readonly chunks: Array<Chunk> }

const HEADER = /^\*\*\* (Add|Delete|Update) File: (.+)$/s
const MOVE = "*** Move to: "
const HEREDOC = /^<<(EOF|'EOF'|"EOF")$/

const bodyOf = (patch: string): Array<string> => {
  let lines = patch.trim().split(/\r?\n/)
  if (HEREDOC.test(lines[0] ?? "") && lines.at(-1)?.endsWith("EOF")) lines = lines.slice(1, -1)
  if (lines[0]?.trim() !== "*** Begin Patch") {
    throw new PatchError("The first line must be '*** Begin Patch', with no code fence around the patch.")
  }
  if (lines.length < 2 || lines.at(-1)?.trim() !== "*** End Patch")
    throw new PatchError("The last line must be '*** End Patch'.")
  return lines.slice(1, -1)
}

const begin = (verb: string, path: string): Operation =>
  verb === "Add"
    ? { kind: "add", path, content: "" }
    : verb === "Delete"
      ? { kind: "delete", path }
      : { kind: "update", path, moveTo: undefined, chunks: [] }

/** Takes one line of an update. Gives what is wrong with it, if anything is. */
const addToUpdate = (update: Extract<Operation, { kind: "update" }>, line: string): string | undefined => {
  const marker = line.trimEnd()
  const last = update.chunks.at(-1)
  if (last === undefined && update.moveTo === undefined && marker.startsWith(MOVE)) {
    update.moveTo = marker.slice(MOVE.length)
    return undefined
  }
  if (marker === "@@" || marker.startsWith("@@ ")) {
    if (last?.edits.length === 0) return "Each '@@' line needs lines of its own; give only one anchor."
    update.chunks.push({ anchor: marker === "@@" ? undefined : marker.slice(3), edits: [], atEnd: false })
    return undefined
  }
  if (last?.atEnd) return marker === "" ? undefined : "After '*** End of File', a new chunk must start with '@@'."
  if (marker === "*** End of File") {
    if (last?.edits.length === 0) return "'*** End of File' must follow the lines of a chunk."
    if (last !== undefined) last.atEnd = true
    return undefined
  }

  const sign = line[0] ?? " "
  if (sign !== " " && sign !== "-" && sign !== "+") return "Every line of a chunk must start with ' ', '-' or '+'."
  if (last === undefined) update.chunks.push({ anchor: undefined, edits: [], atEnd: false })
  update.chunks.at(-1)?.edits.push({ sign, text: line.slice(1) })
  return undefined
}

/** Reads Codex's patch language. Throws a `PatchError` that names the line. */
export const parsePatch = (patch: string): Array<Operation> => {
  const operations: Array<Operation> = []
  for (const [index, line] of bodyOf(patch).entries()) {
    const current = operations.at(-1)
    // Inside an update, a leading space makes any line context.
    const [, verb, path] = HEADER.exec(current?.kind === "update" ? line.trimEnd() : line.trim()) ?? []
    let problem: string | undefined
    if (verb !== undefined && path !== undefined) operations.push(begin(verb, path))
    else if (current?.kind === "update") problem = addToUpdate(current, line)
    else if (current?.kind === "add" && line.startsWith("+")) current.content += `${line.slice(1)}\n`
    else
      problem =
        "Expected '*** Add File: PATH', '*** Delete File: PATH' or '*** Update File: PATH'; an added file's lines start with '+'."
    if (problem !== undefined)
      throw new PatchError(`Line ${index + 2} of the patch, ${JSON.stringify(line.slice(0, 200))}: ${problem}`)
  }
  if (operations.length === 0) throw new PatchError("The patch changes no file.")
  for (const operation of operations) {
    if (operation.kind === "update" && !operation.chunks.at(-1)?.edits.length) {
      throw new PatchError(
        `The update of ${operation.path} has no lines. To only move a file, give one of its lines as context.`,
      )
    }
  }
  return operations
}

/** An operation's file, and then its destination if it is a move. */
export const pathsOf = (operation: Operation): Array<string> =>
  operation.kind === "update" && operation.moveTo !== undefined ? [operation.path, operation.moveTo] : [operation.path]

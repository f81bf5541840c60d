// Lines are found in the file's bytes by offset, so that a large file is never decoded or split.

const LF = 10
const CR = 13

export interface Line {
  readonly start: number
  /** Where its text ends. */
  readonly end: number
  /** Where the next line starts. */
  readonly next: number
}

const isBreak = (byte: number | undefined): boolean => byte === LF || byte === CR

export const lineAt = (file: Buffer, start: number): Line => {
  let end = start
  while (end < file.length && !isBreak(file[end])) end++
  return { start, end, next: Math.min(file.length, end + (file[end] === CR && file[end + 1] === LF ? 2 : 1)) }
}

/** The start of the line that holds `offset`. */
export const startOf = (file: Buffer, offset: number): number => {
  let start = offset
  while (start > 0 && !isBreak(file[start - 1])) start--
  return start
}

/** The start of the line `count` lines before the one at `start`, or -1. The end of the file counts as a start. */
export const stepBack = (file: Buffer, start: number, count: number): number => {
  let offset = start
  for (let left = count; left > 0; left--) {
    if (offset === 0) return -1
    const ending = file[offset - 1] === LF && file[offset - 2] === CR ? 2 : isBreak(file[offset - 1]) ? 1 : 0
    offset = startOf(file, offset - ending)
  }
  return offset
}

export const endsWithBreak = (file: Buffer): boolean => isBreak(file.at(-1))

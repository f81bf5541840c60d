import { type Line, lineAt, startOf, stepBack } from "./lines.ts"

const trimEnd = (text: string): string => {
  let end = text.length
  while (end > 0 && /\p{White_Space}/u.test(text.charAt(end - 1))) end--
  return text.slice(0, end)
}
const trim = (text: string): string => trimEnd(text).replace(/^\p{White_Space}+/u, "")

const fold = (text: string): string =>
  trim(text)
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u00a0\u2002-\u200a\u202f\u205f\u3000]/g, " ")

const longest = (texts: ReadonlyArray<string>): string =>
  texts.reduce((best, text) => (text.length > best.length ? text : best), "")

/** Each pass is looser than the last. `literal` is a part of a wanted line that any match must hold byte for byte. */
const passes: ReadonlyArray<{
  readonly normal: (text: string) => string
  readonly literal: (normal: string) => string
}> = [
  { normal: (text) => text, literal: (text) => text },
  { normal: trimEnd, literal: (text) => text },
  { normal: trim, literal: (text) => text },
  { normal: fold, literal: (text) => longest(text.split(/[-'" ]/)) },
]

/** The first lines at or after `from` that match `pattern`, in the strictest pass that finds any. */
export const seek = (
  file: Buffer,
  pattern: ReadonlyArray<string>,
  from: number,
  atEnd: boolean,
): Array<Line> | undefined => {
  if (pattern.length === 0) return []
  for (const { normal, literal } of passes) {
    const wanted = pattern.map(normal)
    const matchAt = (start: number): Array<Line> | undefined => {
      const lines: Array<Line> = []
      for (const text of start < from ? [] : wanted) {
        const line = lineAt(file, lines.at(-1)?.next ?? start)
        if (line.start >= file.length || normal(file.toString("utf8", line.start, line.end)) !== text) return undefined
        lines.push(line)
      }
      return lines.length > 0 ? lines : undefined
    }

    if (atEnd) {
      const found = matchAt(stepBack(file, file.length, wanted.length))
      if (found) return found
      continue
    }
    const literals = wanted.map(literal)
    const needle = longest(literals)
    const [bytes, lead] = [Buffer.from(needle), literals.indexOf(needle)]
    for (
      let hit = file.indexOf(bytes, from);
      hit >= 0 && hit < file.length;
      hit = file.indexOf(bytes, lineAt(file, hit).next)
    ) {
      const found = matchAt(stepBack(file, startOf(file, hit), lead))
      if (found) return found
    }
  }
  return undefined
}

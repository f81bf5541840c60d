const MAX_CELL_LENGTH = 60

/** Control and direction characters are shown as escapes, so that text from elsewhere cannot drive a terminal. */
export const printable = (text: string): string =>
  text.replace(
    /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )

const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/gu

const widthOf = (text: string): number => Array.from(text).length + (text.match(WIDE)?.length ?? 0)

export const oneLine = (text: string, maxLength = MAX_CELL_LENGTH): string => {
  const characters = Array.from(
    printable(
      text
        .slice(0, 4 * maxLength)
        .replace(/\s+/g, " ")
        .trim(),
    ),
  )
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join("")}…` : characters.join("")
}

/** Aligned columns, headed by the keys of the first row. One that is empty throughout is left out. */
export const table = (
  rows: ReadonlyArray<Readonly<Record<string, string | number | undefined>>>,
  whenEmpty: string,
): string => {
  const [first] = rows
  if (first === undefined) return whenEmpty
  const columns = Object.keys(first).filter((name) => rows.some((row) => (row[name] ?? "") !== ""))
  const lines = [
    columns.map((name) => name.toUpperCase()),
    ...rows.map((row) => columns.map((name) => oneLine(String(row[name] ?? ""), 100))),
  ]
  const widths = columns.map((_, index) =>
    lines.reduce((widest, cells) => Math.max(widest, widthOf(cells[index] ?? "")), 0),
  )
  return lines
    .map((cells) =>
      cells
        .map((cell, index) => cell + " ".repeat((widths[index] ?? 0) - widthOf(cell)))
        .join("  ")
        .trimEnd(),
    )
    .join("\n")
}

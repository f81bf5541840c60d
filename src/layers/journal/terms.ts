import { UNSPACED } from "../../programs/names.ts"

const PIECE = new RegExp(
  String.raw`([${UNSPACED}]+)|\p{Extended_Pictographic}|[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]+`,
  "gv",
)
const ACCENTS = /(?<=\p{sc=Latin})\p{M}+/gu
const NOT_ASCII = /\P{ASCII}/u
/** A very long word, such as a line of base64, is indexed in parts. */
const WORD_PART = /.{1,64}/gu

const folded = (text: string): string => text.normalize("NFKD").replace(ACCENTS, "").normalize("NFC").toLowerCase()

const wordTerms = (word: string): Array<string> => word.match(WORD_PART) ?? []

const pairsOf = (run: string): Array<string> => {
  const characters = Array.from(run)
  return characters.length === 1
    ? characters
    : characters.slice(1).map((character, index) => characters[index] + character)
}

/**
 * What the index holds for a text: its words, and for unspaced scripts each pair of neighbouring
 * characters, so that any stretch of them is a phrase of pairs. Single characters follow at the end.
 */
export const termsOf = (text: string): Array<string> => {
  if (!NOT_ASCII.test(text)) return text.toLowerCase().match(/[a-z0-9]{1,64}/g) ?? []
  const terms: Array<string> = []
  const characters = new Set<string>()
  for (const [piece, run] of folded(text).matchAll(PIECE)) {
    for (const term of run === undefined ? wordTerms(piece) : pairsOf(run)) terms.push(term)
    for (const character of run ?? "") characters.add(character)
  }
  return [...terms, ...characters]
}

/** The phrases that must all be in a message. Only letters, digits and emoji get here, so no query is syntax. */
export const phrasesOf = (query: string): Array<Array<string>> =>
  Array.from(folded(query).matchAll(PIECE), ([piece, run]) => (run === undefined ? wordTerms(piece) : pairsOf(run)))

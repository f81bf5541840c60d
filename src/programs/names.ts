import type { MemberRecord } from "../services/Member.ts"

// The names that a member answers to.

const MAX_ALIAS_LENGTH = 32

/** Case, surrounding spaces and the way in which an accent is encoded do not matter in an address. */
export const fold = (text: string): string => text.normalize("NFKC").trim().toLowerCase()

const slug = (title: string): string => {
  const words = fold(title).match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  return Array.from(words.slice(0, 4).join("-")).slice(0, MAX_ALIAS_LENGTH).join("").replace(/-$/, "")
}

export interface Names {
  readonly id: string
  readonly nativeId: string
  readonly alias: string
  readonly title: string
}

const namesByMember = new WeakMap<MemberRecord, Names>()

export const namesOf = (member: MemberRecord): Names => {
  let names = namesByMember.get(member)
  if (names === undefined) {
    const title = fold(member.title ?? "")
    const id = fold(member.id)
    const alias = member.alias === null ? (member.origin === "relay" ? "" : slug(title)) || id : fold(member.alias)
    names = { id, nativeId: fold(member.nativeId ?? ""), alias, title }
    namesByMember.set(member, names)
  }
  return names
}

export const aliasOf = (member: MemberRecord): string => namesOf(member).alias

/** Whether lists and groups include the member. The operator can be written to, but only by name. */
export const isListed = (member: MemberRecord): boolean =>
  member.gone === null && !(member.origin === "relay" && member.harness === "external")

export const matchesQuery = (query: string | undefined): ((member: MemberRecord) => boolean) => {
  const part = fold(query ?? "")
  if (part === "") return () => true
  return (member) =>
    [...Object.values(namesOf(member)), fold(member.cwd ?? ""), member.machine].some((name) => name.includes(part))
}

export const sharesWorkspace = (a: MemberRecord, b: MemberRecord): boolean =>
  a.cwd !== null && a.cwd === b.cwd && a.machine === b.machine

/** Scripts that are written without spaces between words. */
export const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\u30fc`
const IN_WORD = String.raw`[[\p{L}\p{M}\p{N}]--[${UNSPACED}]]`
const ENDS_IN_WORD = new RegExp(`${IN_WORD}$`, "v")
const STARTS_IN_WORD = new RegExp(`^${IN_WORD}`, "v")

/** Whether `part` stands in `title` other than in the middle of a word. */
export const hasAtWordStart = (title: string, part: string): boolean => {
  for (let at = title.indexOf(part); at >= 0; at = title.indexOf(part, at + 1)) {
    if (!STARTS_IN_WORD.test(part) || !ENDS_IN_WORD.test(title.slice(0, at))) return true
  }
  return false
}

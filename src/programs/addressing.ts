import * as Effect from "effect/Effect"
import { type Candidate, refuse, type RelayError } from "../services/Errors.ts"
import { ATTACHED_THREAD, DEFAULT_CODEX_MEMBER, type MemberRecord, OPERATOR } from "../services/Member.ts"
import { attachedThread, codexMember, codexState, isLoaded, type World } from "./presence.ts"

const MAX_CANDIDATES = 10
const MAX_ALIAS_LENGTH = 32

/** Case, surrounding spaces and the way in which an accent is encoded do not matter in an address. */
export const fold = (text: string): string => text.normalize("NFKC").trim().toLowerCase()

const slug = (title: string): string => {
  const words = fold(title).match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  return Array.from(words.slice(0, 4).join("-")).slice(0, MAX_ALIAS_LENGTH).join("").replace(/-$/, "")
}

interface Names {
  readonly id: string
  readonly nativeId: string
  readonly alias: string
  readonly title: string
}

const namesByMember = new WeakMap<MemberRecord, Names>()

const namesOf = (member: MemberRecord): Names => {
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

const candidates = (members: ReadonlyArray<MemberRecord>): Array<Candidate> =>
  members.slice(0, MAX_CANDIDATES).map((member) => ({
    id: member.id,
    alias: aliasOf(member),
    title: member.title ?? undefined,
    cwd: member.cwd ?? undefined,
  }))

/** A title may hold an `@` too, so only the name of a machine counts as one. */
const splitMachine = ({ roster }: World, address: string): [name: string, machine?: string] => {
  const at = address.lastIndexOf("@")
  const machine = address.slice(at + 1)
  return at > 0 && machine !== "" && roster.members.some((member) => member.machine === machine)
    ? [address.slice(0, at), machine]
    : [address]
}

/** The members that an address could mean, from the first rule that matches any. */
const lookUp = (world: World, caller: MemberRecord, address: string): ReadonlyArray<MemberRecord> => {
  const { roster } = world
  const [name, machine] = splitMachine(world, address)
  const isThere = (member: MemberRecord | undefined): boolean =>
    member !== undefined && (machine === undefined || member.machine === machine)
  const exact =
    roster.byId(address) ??
    [roster.byId(name), roster.byNativeId("dsh", name), roster.byNativeId("codex", name)].find(isThere)
  const followsUser =
    name === ATTACHED_THREAD || (exact && !exact.remote ? exact === codexMember(world) : name === DEFAULT_CODEX_MEMBER)
  const named = (followsUser ? attachedThread(world, machine) : undefined) ?? exact
  if (named !== undefined || followsUser) return named ? [named] : []

  // A guess never lands on the caller, nor on a member that is gone.
  const guess = (member: MemberRecord): boolean => isListed(member) && member.key !== caller.key
  const rules: ReadonlyArray<(member: MemberRecord, names: Names) => boolean> = [
    (member, names) => member.alias !== null && names.alias === name,
    (_, names) => names.alias === name,
    (_, names) => names.title === name,
    (member, names) => guess(member) && (names.id.startsWith(name) || names.nativeId.startsWith(name)),
    (member, names) =>
      guess(member) && names.title.includes(name) && (sharesWorkspace(caller, member) || isLoaded(world, member)),
  ]
  for (const rule of rules) {
    const found = roster.members.filter((member) => isThere(member) && rule(member, namesOf(member)))
    const usable = found.filter(guess)
    if (found.length > 0) return usable.length > 0 ? usable : found.slice(0, 1)
  }
  return []
}

/** The one member that an address names, whether or not it takes mail. */
export const findMember = (
  world: World,
  caller: MemberRecord,
  address: string,
): Effect.Effect<MemberRecord, RelayError> => {
  const name = fold(address)
  const found = lookUp(world, caller, name)
  const [only] = found
  if (only !== undefined && found.length === 1) return Effect.succeed(only)
  const quoted = JSON.stringify(address)
  if (only !== undefined) {
    const message = `${quoted} matches ${found.length} members. Use the id of one of the candidates.`
    return Effect.fail(refuse("ambiguous_recipient", message, candidates(found)))
  }
  const others = world.roster.members.filter((member) => isListed(member) && member.key !== caller.key)
  const similar = others.filter(matchesQuery(name))
  const message =
    name === ATTACHED_THREAD || name === DEFAULT_CODEX_MEMBER
      ? `No Codex conversation is attached. ${codexState(world).reason ?? "Open one in Codex, or choose a candidate."}`
      : `No member matches ${quoted}. Use the id of a candidate, or list the members.`
  return Effect.fail(refuse("unknown_recipient", message, candidates(similar.length > 0 ? similar : others)))
}

const isCodexMailbox = (world: World, member: MemberRecord): boolean =>
  member.remote ? member.ownId === DEFAULT_CODEX_MEMBER : member === codexMember(world)

const groupMembers = (
  world: World,
  caller: MemberRecord,
  group: string,
): Effect.Effect<Array<MemberRecord>, RelayError> => {
  const members = world.roster.members.filter(
    (member) =>
      isListed(member) &&
      member.key !== caller.key &&
      member.policy !== "refuse" &&
      (group === "@all" || sharesWorkspace(caller, member)) &&
      isLoaded(world, member) &&
      // While a conversation is attached, this mailbox is only another name for it.
      (!isCodexMailbox(world, member) ||
        (attachedThread(world, member.machine) === undefined && (caller.harness !== "codex" || member.remote))),
  )
  if (members.length > 0) return Effect.succeed(members)
  const why =
    group === "@workspace" && caller.cwd === null ? "you have no workspace" : "no other member in it is loaded"
  return Effect.fail(refuse("unknown_recipient", `${group} is empty: ${why}. Name the recipients instead.`))
}

const recipient = (world: World, caller: MemberRecord, address: string): Effect.Effect<MemberRecord, RelayError> =>
  Effect.flatMapEager(findMember(world, caller, address), (member) => {
    if (member.key === caller.key) {
      return Effect.fail(refuse("invalid_input", `${JSON.stringify(address)} is you. Choose another member.`))
    }
    if (member.gone !== null)
      return Effect.fail(refuse("unknown_recipient", `${member.id} takes no mail. ${member.gone}`))
    if (member.policy === "refuse" && caller.id !== OPERATOR) {
      return Effect.fail(
        refuse("forbidden", `The operator has set ${member.id} to refuse mail. Choose another member.`),
      )
    }
    return Effect.succeed(member)
  })

export const isGroup = (to: string | ReadonlyArray<string>): boolean =>
  typeof to !== "string" || ["@all", "@workspace"].includes(fold(to))

/** Everyone whom `to` names, each once. */
export const resolveRecipients = (
  world: World,
  caller: MemberRecord,
  to: string | ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<MemberRecord>, RelayError> => {
  if (typeof to === "string") {
    return isGroup(to)
      ? groupMembers(world, caller, fold(to))
      : Effect.mapEager(recipient(world, caller, to), (one) => [one])
  }
  return Effect.map(
    Effect.forEach(to, (address) => resolveRecipients(world, caller, address)),
    (lists) => [...new Set(lists.flat())],
  )
}

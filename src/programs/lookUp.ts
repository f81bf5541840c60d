import { ATTACHED_THREAD, DEFAULT_CODEX_MEMBER, type MemberRecord, OWN_THREAD } from "../services/Member.ts"
import type { Caller } from "../services/Relay.ts"
import { hasAtWordStart, isListed, type Names, namesOf, sharesWorkspace } from "./names.ts"
import { ownThreadFor } from "./ownThreads.ts"
import { attachedThreads, codexMember, isLoaded, type World } from "./presence.ts"
import { isInProject, type Place, placeOfCaller } from "./projects.ts"

/** Fewer digits than this are as likely to be a word. */
const MIN_HEX_DIGITS = 4

export type Found =
  | { readonly _tag: "Members"; readonly members: ReadonlyArray<MemberRecord> }
  /** A name for the conversation in front of the person, while all that are open lie in other projects. */
  | { readonly _tag: "OpenElsewhere"; readonly members: ReadonlyArray<MemberRecord> }

const members = (...found: ReadonlyArray<MemberRecord | undefined>): Found => ({
  _tag: "Members",
  members: found.filter((member) => member !== undefined),
})

/** A title may hold an `@` too, so only the name of a machine counts as one. */
const splitMachine = ({ roster }: World, address: string): [name: string, machine?: string] => {
  const at = address.lastIndexOf("@")
  const machine = address.slice(at + 1)
  return at > 0 && machine !== "" && roster.members.some((member) => member.machine === machine)
    ? [address.slice(0, at), machine]
    : [address]
}

/** The conversation that the person has in front of them in a project, or in any if there is none. */
export const attachedIn = (open: ReadonlyArray<MemberRecord>, place: Place | undefined): MemberRecord | undefined =>
  open.find((member) => place === undefined || isInProject(place, member))

type Rule = (member: MemberRecord, names: Names) => boolean

/** The ways in which a name can match, the surest first. */
const rulesFor = (world: World, caller: MemberRecord, place: Place | undefined, name: string): Array<Rule> => {
  const isGuessable = (member: MemberRecord): boolean => isListed(member) && member.key !== caller.key
  const isInside = (member: MemberRecord): boolean => place === undefined || isInProject(place, member)
  // `dsh` or `session` is the start of many ids, and of no id in particular.
  const isSpecific = (member: MemberRecord): boolean => member.nativeId === null || /-.|^[\da-f]{4}/.test(name)
  const isNear = (member: MemberRecord): boolean =>
    place === undefined ? sharesWorkspace(caller, member) || isLoaded(world, member) : isInProject(place, member)
  return [
    (member, { alias }) => member.alias !== null && alias === name,
    (member, { alias }) => alias === name && isInside(member),
    (member, { title }) => title === name && isInside(member),
    (member, { id, nativeId }) =>
      (id.startsWith(name) || nativeId.startsWith(name)) &&
      isGuessable(member) &&
      (isSpecific(member) || isInside(member)),
    (member, { title }) => hasAtWordStart(title, name) && isGuessable(member) && isNear(member),
    (member, { id }) =>
      name.length >= MIN_HEX_DIGITS && id.startsWith(`${member.harness}-${name}`) && isGuessable(member),
    // An app has no directory, and so is as much at home in one project as in another.
    (member, { title, alias }) => title === name || (alias === name && member.cwd === null),
  ]
}

/** The members that a folded address could mean, from the first rule that matches any. */
export const lookUp = (world: World, caller: Caller, address: string): Found => {
  const { roster } = world
  const [name, machine] = splitMachine(world, address)
  const isThere = (member: MemberRecord | undefined): boolean =>
    member !== undefined && (machine === undefined || member.machine === machine)
  const exact =
    roster.byId(address) ??
    [roster.byId(name), roster.byNativeId("dsh", name), roster.byNativeId("codex", name)].find(isThere)
  if (address === OWN_THREAD) return members(roster.byId(ownThreadFor(world, caller)?.id ?? OWN_THREAD) ?? exact)
  const followsUser =
    name === ATTACHED_THREAD || (exact && !exact.remote ? exact === codexMember(world) : name === DEFAULT_CODEX_MEMBER)
  if (exact !== undefined && !followsUser) return members(exact)

  const place = machine === undefined ? placeOfCaller(caller) : undefined
  if (followsUser) {
    const open = attachedThreads(world, machine)
    const attached = attachedIn(open, place)
    return attached === undefined && open.length > 0
      ? { _tag: "OpenElsewhere", members: open }
      : members(attached ?? exact)
  }
  for (const rule of rulesFor(world, caller.member, place, name)) {
    const found = roster.members.filter((member) => isThere(member) && rule(member, namesOf(member)))
    // A guess never lands on the caller, nor on a member that is gone.
    const usable = found.filter((member) => isListed(member) && member.key !== caller.member.key)
    if (found.length > 0) return members(...(usable.length > 0 ? usable : found.slice(0, 1)))
  }
  return members()
}

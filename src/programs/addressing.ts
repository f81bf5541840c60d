import * as Effect from "effect/Effect"
import { Delivery } from "../services/Delivery.ts"
import { type Candidate, type JournalError, refuse, type RelayError } from "../services/Errors.ts"
import { Journal } from "../services/Journal.ts"
import { ATTACHED_THREAD, DEFAULT_CODEX_MEMBER, type MemberRecord, OPERATOR, OWN_THREAD } from "../services/Member.ts"
import type { Caller } from "../services/Relay.ts"
import { attachedIn, lookUp } from "./lookUp.ts"
import { aliasOf, fold, isListed, matchesQuery, sharesWorkspace } from "./names.ts"
import { addOwnThread, ownThreadFor } from "./ownThreads.ts"
import { attachedThreads, codexMember, codexState, isLoaded, type World } from "./presence.ts"
import { isInProject, placeOfCaller } from "./projects.ts"

const MAX_CANDIDATES = 10

export const candidates = (members: ReadonlyArray<MemberRecord>): Array<Candidate> =>
  members.slice(0, MAX_CANDIDATES).map((member) => ({
    id: member.id,
    alias: aliasOf(member),
    title: member.title ?? undefined,
    cwd: member.cwd ?? undefined,
  }))

const noMatch = (world: World, caller: Caller, address: string): RelayError => {
  const name = fold(address)
  const place = placeOfCaller(caller)
  const others = world.roster.members.filter((member) => isListed(member) && member.key !== caller.member.key)
  const similar = others.filter(matchesQuery(name))
  const offered = similar.length > 0 ? similar : others
  const inside = new Set(place ? offered.filter((member) => isInProject(place, member)) : [])
  const where = place && similar.length > 0 ? ` in your project (${place.tree})` : ""
  const message =
    name === ATTACHED_THREAD || name === DEFAULT_CODEX_MEMBER
      ? `No Codex conversation is attached. ${codexState(world).reason ?? "Open one in Codex, or choose a candidate."}`
      : `No member${where} matches ${JSON.stringify(address)}. Use the id of a candidate, or list the members.`
  return refuse("unknown_recipient", message, candidates([...new Set([...inside, ...offered])]))
}

/** The one member that an address names, whether or not it takes mail. */
export const findMember = (world: World, caller: Caller, address: string): Effect.Effect<MemberRecord, RelayError> => {
  const { _tag, members } = lookUp(world, caller, fold(address))
  const [first] = members
  if (first === undefined) return Effect.fail(noMatch(world, caller, address))
  if (_tag === "OpenElsewhere") {
    const message = `No Codex conversation is open in your project (${placeOfCaller(caller)?.tree}). Use "codex", which works there, or the id of a candidate from another project.`
    return Effect.fail(refuse("unknown_recipient", message, candidates(members)))
  }
  if (members.length === 1) return Effect.succeed(first)
  const message = `${JSON.stringify(address)} matches ${members.length} members. Use the id of one of the candidates.`
  return Effect.fail(refuse("ambiguous_recipient", message, candidates(members)))
}

/** Two names depend on more than the roster: `codex` may need a new member, and the person may have closed a window. */
export const prepareAddress = Effect.fnUntraced(function* (
  world: World,
  caller: Caller,
  address: string,
): Effect.fn.Return<void, JournalError, Journal | Delivery> {
  if (fold(address) === OWN_THREAD) {
    const thread = ownThreadFor(world, caller)
    if (thread !== undefined && world.roster.byId(thread.id) === undefined)
      yield* (yield* Journal).edit((roster) => Effect.sync(() => addOwnThread(roster, thread, world.now)))
    return
  }
  const checked = new Set<number>()
  while (true) {
    const open = attachedThreads(world)
    const next = attachedIn(open, placeOfCaller(caller)) ?? open[0]
    if (next === undefined || checked.has(next.key)) return
    checked.add(next.key)
    yield* (yield* Delivery).checkWindow(next)
  }
})

export const needsPreparing = (world: World, address: string): boolean => {
  const name = fold(address)
  return name === OWN_THREAD || name === ATTACHED_THREAD || name === codexMember(world)?.id.toLowerCase()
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
        (attachedThreads(world, member.machine).length === 0 && (caller.harness !== "codex" || member.remote))),
  )
  if (members.length > 0) return Effect.succeed(members)
  const why =
    group === "@workspace" && caller.cwd === null ? "you have no workspace" : "no other member in it is loaded"
  return Effect.fail(refuse("unknown_recipient", `${group} is empty: ${why}. Name the recipients instead.`))
}

const recipient = (world: World, caller: Caller, address: string): Effect.Effect<MemberRecord, RelayError> =>
  Effect.flatMapEager(findMember(world, caller, address), (member) => {
    if (member.key === caller.member.key) {
      return Effect.fail(refuse("invalid_input", `${JSON.stringify(address)} is you. Choose another member.`))
    }
    if (member.gone !== null)
      return Effect.fail(refuse("unknown_recipient", `${member.id} takes no mail. ${member.gone}`))
    if (member.policy === "refuse" && caller.member.id !== OPERATOR) {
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
  caller: Caller,
  to: string | ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<MemberRecord>, RelayError> => {
  if (typeof to === "string") {
    return isGroup(to)
      ? groupMembers(world, caller.member, fold(to))
      : Effect.mapEager(recipient(world, caller, to), (one) => [one])
  }
  return Effect.map(
    Effect.forEach(to, (address) => resolveRecipients(world, caller, address)),
    (lists) => [...new Set(lists.flat())],
  )
}

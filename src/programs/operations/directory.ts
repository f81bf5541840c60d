import * as Effect from "effect/Effect"
import type { Member, MemberRecord } from "../../services/Member.ts"
import type { Result } from "../../services/Operations.ts"
import type { Caller } from "../../services/Relay.ts"
import { attachedIn } from "../lookUp.ts"
import { isListed, matchesQuery, sharesWorkspace } from "../names.ts"
import { attachedThreads, codexMember, isLoaded, presenceOf, world, type World } from "../presence.ts"
import { isInProject, placeOfCaller } from "../projects.ts"
import { memberView } from "../views.ts"
import type { Handler } from "./Handler.ts"

const DEFAULT_LIMIT = 50
const DEFAULT_PEER_LIMIT = 30

/** Loaded members come first, and within each half the most recently active. */
const list = (current: World, limit: number, wanted: (member: MemberRecord) => boolean): Array<MemberRecord> => {
  const loaded: Array<MemberRecord> = []
  const others: Array<MemberRecord> = []
  for (const member of current.roster.members) {
    if (loaded.length === limit) break
    const mayBeLoaded = member.presence !== "unloaded"
    if ((!mayBeLoaded && others.length === limit) || !isListed(member) || !wanted(member)) continue
    if (mayBeLoaded && isLoaded(current, member)) loaded.push(member)
    else if (others.length < limit) others.push(member)
  }
  return [...loaded, ...others].slice(0, limit)
}

/** While a conversation is attached, `codex-tui` is shown as what mail to it would reach. */
const listed = (current: World, caller: Caller, member: MemberRecord): Member => {
  const view = memberView(current, member, caller.member)
  const attached = member === codexMember(current) && attachedIn(attachedThreads(current), placeOfCaller(caller))
  if (!attached) return view
  const { id, delivery, presence, cwd } = memberView(current, attached, undefined)
  return { ...view, standsFor: id, delivery, presence, cwd }
}

export const members: Handler<"members"> = (caller, { query, limit = DEFAULT_LIMIT }) =>
  Effect.map(world, (current) => {
    const matches = matchesQuery(query)
    const place = placeOfCaller(caller)
    const inside = place ? list(current, limit + 1, (member) => isInProject(place, member) && matches(member)) : []
    const found = [...new Set([...inside, ...list(current, limit + 1, matches)])]
    return {
      members: found.slice(0, limit).map((member) => listed(current, caller, member)),
      more: found.length > limit || undefined,
    }
  })

export const threads: Handler<"threads"> = (_, { query, limit = DEFAULT_LIMIT }) =>
  Effect.map(world, (current) => {
    const matches = matchesQuery(query)
    const of = (harness: "codex" | "dsh"): Result<"threads">["dsh"] =>
      list(current, limit, (member) => member.harness === harness && member.nativeId !== null && matches(member)).map(
        (member) => ({
          id: member.nativeId ?? member.id,
          member: member.id,
          title: member.title ?? undefined,
          cwd: member.cwd ?? undefined,
          live: member.delivery === "push" && isLoaded(current, member),
        }),
      )
    return { codex: of("codex"), dsh: of("dsh") }
  })

export const peerList: Handler<"peerList"> = (caller, { query, scope, limit = DEFAULT_PEER_LIMIT }) =>
  Effect.map(world, (current) => {
    const matches = matchesQuery(query)
    const inScope = (member: MemberRecord): boolean => scope === "all" || sharesWorkspace(caller.member, member)
    const sessions = list(current, limit, (member) => member.harness === "dsh" && inScope(member) && matches(member))
    return {
      sessions: sessions.map((member) => ({
        id: member.nativeId ?? member.id,
        title: member.title ?? undefined,
        cwd: member.cwd ?? undefined,
        loaded: isLoaded(current, member),
        running: presenceOf(current, member) === "running",
        self: member.key === caller.member.key,
      })),
    }
  })

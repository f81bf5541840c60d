import { type Access, isOwnThread, type MemberRecord, OWN_THREAD } from "../services/Member.ts"
import type { Caller } from "../services/Relay.ts"
import type { Roster, RosterEdit } from "../services/Roster.ts"
import { digest } from "./ids.ts"
import type { World } from "./presence.ts"
import { type Place, placeOfCaller } from "./projects.ts"

// `codex` is one of the relay's own threads: one for each working tree and access level.

export interface OwnThread {
  readonly id: string
  readonly cwd: string
  readonly accessLimit: Access
}

/** A workspace sandbox grants its own directory, so from a subdirectory the whole tree would be more. */
const limitOf = ({ harness, access, cwd }: MemberRecord, { directory, tree }: Place): Access => {
  if (harness === "external" || access === "danger-full-access") return "danger-full-access"
  return access === "workspace-write" && cwd !== null && directory === tree ? access : "read-only"
}

/** The thread that `codex` means for this caller, unless that is the member `codex` itself. */
export const ownThreadFor = ({ settings }: World, caller: Caller): OwnThread | undefined => {
  const place = settings.hasCodexCwd ? undefined : placeOfCaller(caller)
  if (place === undefined) return undefined
  const accessLimit = limitOf(caller.member, place)
  // It has more digits than the id of any other thread.
  const hex = digest([settings.machine, place.tree, accessLimit].join("\n")).slice(0, 9)
  return { id: `${OWN_THREAD}-${hex}`, cwd: place.tree, accessLimit }
}

/** A new one starts with what the operator has set for `codex`. */
export const addOwnThread = (roster: Roster, thread: OwnThread, now: number): Array<RosterEdit> => {
  if (roster.byId(thread.id) !== undefined) return []
  const { policy = "default", paused = 0 } = roster.byId(OWN_THREAD) ?? {}
  const kind = { harness: "codex", delivery: "push", origin: "relay", presence: "unloaded" } as const
  return [{ add: { ...thread, ...kind, policy, paused, activeAt: now } }]
}

/** What the operator sets for `codex` holds for every thread of that name. */
export const withNamesakes = (roster: Roster, member: MemberRecord): ReadonlyArray<MemberRecord> =>
  member.id === OWN_THREAD ? roster.members.filter((other) => isOwnThread(other) && !other.remote) : [member]

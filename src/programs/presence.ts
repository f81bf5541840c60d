import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Settings } from "../services/Config.ts"
import { Host, Processes, SILENCE_MS } from "../services/Host.ts"
import { Journal } from "../services/Journal.ts"
import { DEFAULT_CODEX_MEMBER, type MemberRecord, type Presence } from "../services/Member.ts"
import type { HostRecord, Roster } from "../services/Roster.ts"
import type { CodexState } from "../services/Status.ts"

/** A thread that can only pull never says that it has ended, so it counts as open for this long after a call. */
const PULL_THREAD_OPEN_MS = 30 * 60_000

const CONNECTING: CodexState = { state: "waiting", reason: "The relay is still connecting to Codex." }

/** The team as it is at one moment: what the pure functions of addressing and presentation read. */
export interface World {
  readonly now: number
  readonly settings: Settings["Service"]
  readonly roster: Roster
  readonly host: Host["Service"]
  readonly processes: Processes["Service"]
}

export type WorldServices = Settings | Journal | Host | Processes

export const world: Effect.Effect<World, never, WorldServices> = Effect.withFiberSucceed((fiber) => {
  const context = fiber.context as Context.Context<WorldServices>
  const { now, roster } = Context.get(context, Journal)
  return {
    now: now(),
    settings: Context.get(context, Settings),
    roster,
    host: Context.get(context, Host),
    processes: Context.get(context, Processes),
  }
})

/** The live hosts of the other machines, of which only the heartbeat can be known. */
export const hostsElsewhere = ({ roster, now }: World): ReadonlyArray<HostRecord> =>
  roster.remoteHosts.filter(({ heartbeatAt }) => now - heartbeatAt <= SILENCE_MS)

const hostsOf = (world: World, { remote, machine }: MemberRecord): ReadonlyArray<HostRecord> =>
  remote ? hostsElsewhere(world).filter((host) => host.machine === machine) : world.host.live()

export const codexState = ({ host }: World): CodexState =>
  host.leader()?.report.codex ??
  (host.live().length > 0 ? CONNECTING : { state: "waiting", reason: "The relay is not running." })

/** Why no host can push to the member now, if none can. */
export const unreachableBecause = (world: World, member: MemberRecord): string | undefined => {
  if (member.gone !== null) return member.gone
  const readsHere = (): boolean =>
    world.settings.externalMembers.some(({ tokenHash }) => tokenHash === member.tokenHash)
  if (member.remote && hostsOf(world, member).length === 0 && !readsHere()) {
    return `Its machine, ${member.machine}, is away. Mail waits until a relay runs there again.`
  }
  if (member.delivery === "pull") return undefined
  if (member.harness === "codex") {
    const { state, reason } = member.remote
      ? (hostsOf(world, member).find(({ report }) => report.codex)?.report.codex ?? CONNECTING)
      : codexState(world)
    return state === "connected" ? undefined : (reason ?? state)
  }
  const hosts = hostsOf(world, member).filter(
    ({ report }) => member.site !== null && report.sites.includes(member.site),
  )
  if (isHeld(world, member)) {
    return hosts.some(({ process }) => process === member.holder)
      ? undefined
      : "The process that has it open is not answering, or runs without the relay. Resume or restart it."
  }
  if (hosts.length > 0) return undefined
  return member.harness === "dsh" ? "DSH is not running. Start it with the relay enabled." : "Its app is not running."
}

const isHeld = (world: World, member: MemberRecord): boolean =>
  member.holder !== null &&
  (member.remote
    ? hostsOf(world, member).some(({ process }) => process === member.holder)
    : world.processes.exists(member.holder))

export const presenceOf = (world: World, member: MemberRecord): Presence => {
  if (unreachableBecause(world, member) !== undefined) return "unreachable"
  if (member.delivery === "pull") {
    return member.harness === "codex" && world.now - member.activeAt > PULL_THREAD_OPEN_MS ? "unloaded" : "idle"
  }
  return member.site !== null && !isHeld(world, member) ? "unloaded" : member.presence
}

export const isLoaded = (world: World, member: MemberRecord): boolean => {
  const presence = presenceOf(world, member)
  return presence === "idle" || presence === "running"
}

/** The Codex conversations that the person has open, first the one that they last wrote in or opened. */
export const attachedThreads = (world: World, machine = world.roster.machine): Array<MemberRecord> => {
  const lastTouched = ({ promptedAt, openedAt }: MemberRecord): number => Math.max(promptedAt ?? 0, openedAt ?? 0)
  return world.roster.members
    .filter(
      (member) =>
        member.harness === "codex" &&
        member.delivery === "push" &&
        member.machine === machine &&
        member.origin !== "relay" &&
        (member.origin === "found" || member.promptedAt !== null) &&
        !member.woken &&
        isLoaded(world, member),
    )
    .sort((a, b) => lastTouched(b) - lastTouched(a))
}

/** The external member whose token the user's Codex configuration holds. */
export const codexMember = ({ settings, roster }: World): MemberRecord | undefined => {
  const current = (id: string | null): MemberRecord | undefined => {
    const member = id === null ? undefined : roster.byId(id)
    return member?.gone === null ? member : undefined
  }
  if (settings.codexMember !== undefined) return current(settings.codexMember)
  return current(DEFAULT_CODEX_MEMBER) ?? current(roster.team.codexMember)
}

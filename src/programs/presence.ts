import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Settings } from "../services/Config.ts"
import { Host, Processes } from "../services/Host.ts"
import { Journal } from "../services/Journal.ts"
import { DEFAULT_CODEX_MEMBER, type MemberRecord, OWN_THREAD, type Presence } from "../services/Member.ts"
import type { CodexState, Roster } from "../services/Roster.ts"

/** A thread that can only pull never says that it has ended, so it counts as open for this long after a call. */
const PULL_THREAD_OPEN_MS = 30 * 60_000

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
  return {
    now: fiber.getRef(Clock.Clock).currentTimeMillisUnsafe(),
    settings: Context.get(context, Settings),
    roster: Context.get(context, Journal).roster,
    host: Context.get(context, Host),
    processes: Context.get(context, Processes),
  }
})

export const codexState = ({ host }: World): CodexState =>
  host.leader()?.report.codex ?? {
    state: "waiting",
    reason: host.live().length > 0 ? "The relay is still connecting to Codex." : "The relay is not running.",
  }

/** Why no host can push to the member now, if none can. */
export const unreachableBecause = (world: World, member: MemberRecord): string | undefined => {
  if (member.gone !== null) return member.gone
  if (member.delivery === "pull") return undefined
  if (member.harness === "codex") {
    const { state, reason } = codexState(world)
    return state === "connected" ? undefined : (reason ?? state)
  }
  const hosts = world.host.live().filter(({ report }) => member.site !== null && report.sites.includes(member.site))
  if (isHeld(world, member)) {
    return hosts.some(({ process }) => process === member.holder)
      ? undefined
      : "The process that has it open is not answering, or runs without the relay. Resume or restart it."
  }
  if (hosts.length > 0) return undefined
  return member.harness === "dsh" ? "DSH is not running. Start it with the relay enabled." : "Its app is not running."
}

const isHeld = ({ processes }: World, { holder }: MemberRecord): boolean => holder !== null && processes.exists(holder)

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

/** The Codex conversation that the user last wrote in, or else last opened. */
export const attachedThread = (world: World): MemberRecord | undefined => {
  const open = world.roster.members.filter(
    (member) =>
      member.harness === "codex" &&
      member.delivery === "push" &&
      member.id !== OWN_THREAD &&
      (member.origin === "found" || member.promptedAt !== null) &&
      isLoaded(world, member),
  )
  return open.sort((a, b) => (b.promptedAt ?? 0) - (a.promptedAt ?? 0))[0]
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

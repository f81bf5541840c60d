import type { Status } from "../services/Status.ts"
import { codexMember, codexState, type World } from "./presence.ts"

/** The settings for which live hosts hold different values. Only the lock holder's count for the bridge and Codex. */
const disagreements = ({ host }: World): Array<string> => {
  const values = new Map<string, Set<string>>()
  for (const { report } of host.live()) {
    for (const [key, value] of Object.entries(report.settings))
      values.set(key, (values.get(key) ?? new Set()).add(value))
  }
  return [...values].filter(([, seen]) => seen.size > 1).map(([key]) => key)
}

/** The part of `status` that is the same for every caller. */
export const healthOf = (world: World): Pick<Status, "codex" | "bridgeUrl" | "paused" | "fibers" | "warnings"> => {
  const { host, roster } = world
  const leader = host.leader()
  const reports = host.live().map(({ report }) => report)
  const fibers: Record<string, string> = {}
  for (const [name, state] of reports.flatMap((report) => Object.entries(report.fibers))) {
    if ((fibers[name] ?? "running") === "running") fibers[name] = state
  }
  const warnings = new Set(
    reports.flatMap((report) => Object.values(report.warnings).filter((text) => text !== undefined)),
  )
  const disputed = disagreements(world)
  if (disputed.length > 0) {
    warnings.add(`The hosts that share this home disagree on ${disputed.join(", ")}. Give them the same values.`)
  }
  if (world.settings.codexMember !== undefined && codexMember(world) === undefined) {
    warnings.add(
      `codexMember is ${world.settings.codexMember}, which is no member, so Codex's threads are not told apart. Set it to the id whose token Codex has.`,
    )
  }
  return {
    codex: codexState(world),
    bridgeUrl: leader?.report.bridgeUrl,
    paused: roster.team.paused === 1 || undefined,
    fibers,
    warnings: [...warnings],
  }
}

import type { Gate } from "../services/Mailboxes.ts"
import type { MemberRecord } from "../services/Member.ts"
import { type Chain, type ChainLimit, type Draft, type Hold, Trust } from "../services/Message.ts"
import type { World } from "./presence.ts"

/** A chain that does real work may run this many times longer than one that only talks. */
const WORK_FACTOR = 25

/** All the branches of a chain that only talks may together have this many times the wakes of one. */
const BRANCH_FACTOR = 3

export const nextHop = ({ chain, hop, chatter }: Chain): Chain => ({ chain, hop: hop + 1, chatter: chatter + 1 })

export const chainLimit = ({ settings }: Pick<World, "settings">): ChainLimit => ({
  hop: settings.maxHops * WORK_FACTOR,
  chatter: settings.maxHops,
})

/** A chain's wakes past its first hop, in all of its branches: all of them, and those since an agent last did work. */
export interface ChainTotal {
  readonly wakes: number
  readonly idleWakes: number
}

/** The total after one more wake by `message`, unless that is one too many. */
export const countWake = (total: ChainTotal, message: Chain, limit: ChainLimit): ChainTotal | undefined => {
  const next = { wakes: total.wakes + 1, idleWakes: message.chatter > 1 ? total.idleWakes + 1 : 0 }
  return next.wakes > limit.hop || next.idleWakes > limit.chatter * BRANCH_FACTOR ? undefined : next
}

export const requiredTrust = ({ policy, access }: MemberRecord): Trust => {
  if (policy === "hold" || policy === "refuse") return Trust.allowed
  const mayHaveAll = access === "danger-full-access" || access === "hidden"
  return policy === "default" && mayHaveAll ? Trust.ordinary : Trust.stranger
}

export const pullGate = (recipient: MemberRecord): Gate => ({
  recipient: recipient.key,
  trust: requiredTrust(recipient),
})

export const pushGate = (world: World, recipient: MemberRecord): Gate => ({
  ...pullGate(recipient),
  chain: chainLimit(world),
})

export const isPaused = ({ roster }: Pick<World, "roster">, member: MemberRecord): boolean =>
  roster.team.paused === 1 || member.paused === 1

/** The guard that holds a queued message back. It says in words what the gates above do in SQL. */
export const holdOf = (
  world: Pick<World, "roster" | "settings">,
  message: Pick<Draft, "recipient" | "trust" | "hop" | "chatter">,
): Hold | undefined => {
  const recipient = world.roster.byKey(message.recipient)
  if (message.trust < requiredTrust(recipient)) return "consent"
  if (recipient.delivery === "pull") return undefined
  const limit = chainLimit(world)
  if (message.hop > limit.hop || message.chatter > limit.chatter) return "hops"
  return isPaused(world, recipient) ? "paused" : undefined
}

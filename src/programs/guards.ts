import type { Gate } from "../services/Journal.ts"
import type { MemberRecord } from "../services/Member.ts"
import { type Chain, type Draft, type Hold, Trust } from "../services/Message.ts"
import type { World } from "./presence.ts"

/** A chain that does real work may run this many times longer than one that only talks. */
const WORK_FACTOR = 25

const FIRST_HOP: Chain = { hop: 1, chatter: 1 }

export const nextHop = (cause: Chain | undefined): Chain =>
  cause === undefined ? FIRST_HOP : { hop: cause.hop + 1, chatter: cause.chatter + 1 }

export const chainLimit = ({ settings }: Pick<World, "settings">): Chain => ({
  hop: settings.maxHops * WORK_FACTOR,
  chatter: settings.maxHops,
})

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

export const isPaused = ({ roster }: World, member: MemberRecord): boolean =>
  roster.team.paused === 1 || member.paused === 1

/** The guard that holds a queued message back. It says in words what the gates above do in SQL. */
export const holdOf = (world: World, message: Draft): Hold | undefined => {
  const recipient = world.roster.byKey(message.recipient)
  if (message.trust < requiredTrust(recipient)) return "consent"
  if (recipient.delivery === "pull") return undefined
  const limit = chainLimit(world)
  if (message.hop > limit.hop || message.chatter > limit.chatter) return "hops"
  return isPaused(world, recipient) ? "paused" : undefined
}

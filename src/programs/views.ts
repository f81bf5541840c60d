import type { Member, MemberRecord } from "../services/Member.ts"
import type { Hold, Message, MessageHeader, Posted } from "../services/Message.ts"
import { aliasOf } from "./names.ts"
import { holdOf } from "./guards.ts"
import { presenceOf, unreachableBecause, type World } from "./presence.ts"

export const memberView = (world: World, member: MemberRecord, caller: MemberRecord | undefined): Member => ({
  id: member.id,
  alias: aliasOf(member),
  harness: member.harness,
  delivery: member.delivery,
  presence: presenceOf(world, member),
  self: member.key === caller?.key,
  machine: member.machine || undefined,
  nativeId: member.nativeId ?? undefined,
  title: member.title ?? undefined,
  cwd: member.cwd ?? undefined,
  policy: member.policy === "default" ? undefined : member.policy,
  paused: member.paused === 1 || undefined,
})

export const isoTime = (millis: number): string => new Date(millis).toISOString()

const remedyByHold: Readonly<Record<Hold, string>> = {
  consent: "A person must allow it first: see `agent-relay approvals`.",
  hops: "Agents have woken each other too many times in a row (maxHops). A person can go on with `agent-relay resume`.",
  paused: "Wakes are paused. `agent-relay resume` restarts them.",
}

/** Why an open message has not arrived, in words. */
const waitingFor = (world: World, message: Posted, recipient: MemberRecord): string => {
  const obstacle = unreachableBecause(world, recipient) ?? recipient.obstacle
  if (message.state === "uncertain") {
    return (
      message.reason ??
      `Its delivery was cut, and is being checked against the recipient's history. ${obstacle ?? ""}`.trim()
    )
  }
  if (obstacle !== null) return obstacle
  if (message.state === "delivering") return "It was handed over, and is not yet in the recipient's history."
  if (recipient.delivery === "pull") return "The recipient has not yet read its inbox."
  if (message.mode === "quiet") return "It goes along with the recipient's next turn."
  const presence = presenceOf(world, recipient)
  if (presence === "running" && message.mode === "followup") return "The recipient's turn has to end first."
  return presence === "unloaded" ? "The recipient is being loaded." : "It is about to be delivered."
}

/** The sender's directory, if it is known and is not the recipient's. */
export const senderDirectory = ({ roster }: Pick<World, "roster">, message: Posted): string | undefined => {
  const directory = roster.byKey(message.sender).cwd ?? message.cwd
  return directory === roster.byKey(message.recipient).cwd ? undefined : (directory ?? undefined)
}

export const headerView = (world: World, message: Posted): MessageHeader => {
  const { state, settledAt } = message
  const recipient = world.roster.byKey(message.recipient)
  const held = state === "queued" ? holdOf(world, message) : undefined
  const isOpen = state === "queued" || state === "delivering" || state === "uncertain"
  return {
    id: message.id,
    from: world.roster.byKey(message.sender).id,
    to: recipient.id,
    kind: message.kind,
    mode: message.mode,
    state,
    createdAt: isoTime(message.createdAt),
    taskId: message.taskId ?? undefined,
    replyTo: message.replyTo ?? undefined,
    automatic: message.automatic === 1 || undefined,
    question: message.role === "question" || undefined,
    fromCwd: senderDirectory(world, message),
    toCwd: recipient.cwd ?? undefined,
    outcome: message.outcome ?? undefined,
    expiresAt: message.expiresAt === null ? undefined : isoTime(message.expiresAt),
    receipt:
      message.deliveredBy === null ? undefined : { deliveredBy: message.deliveredBy, at: isoTime(settledAt ?? 0) },
    held,
    waitingFor: held ? remedyByHold[held] : isOpen ? waitingFor(world, message, recipient) : undefined,
    discarded:
      state === "discarded"
        ? { by: message.settledBy ?? "relay", at: isoTime(settledAt ?? 0), reason: message.reason ?? undefined }
        : undefined,
  }
}

export const messageView = (world: World, message: Posted): Message => ({
  ...headerView(world, message),
  body: message.body,
  progress: message.progress ?? undefined,
})

import * as Effect from "effect/Effect"
import type { Approval, ApprovalKind, ApprovalRecord, Decision } from "../../services/Approval.ts"
import type { JournalError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberRecord } from "../../services/Member.ts"
import { pushGate } from "../guards.ts"
import { world, type World, type WorldServices } from "../presence.ts"
import { isoTime } from "../views.ts"

export const MAX_PENDING = 1000

export const undecided = { state: "pending", answers: null, decidedBy: null, decidedAt: null } as const

const wish: Readonly<Record<Exclude<ApprovalKind, "consent" | "hops">, string>> = {
  command: "wants to run a command",
  "file-change": "wants to change files",
  permission: "wants more permissions",
  "user-input": "has a question",
  elicitation: "needs an answer for an MCP server",
}

const summaryOf = (kind: ApprovalKind, member: MemberRecord, sender: MemberRecord): string => {
  if (kind === "hops")
    return `Agents keep waking each other, so mail from ${sender.id} to ${member.id} is held. Let them go on?`
  if (kind !== "consent") return `${member.id}, working for ${sender.id}, ${wish[kind]}.`
  return member.policy === "default"
    ? `The sandboxed ${sender.id} wrote to ${member.id}, which may have full access. Allow mail from its workspace to that one, now and later?`
    : `${member.id} is set to hold its mail. Deliver what ${sender.id} has sent?`
}

export const approvalView = ({ roster }: World, record: ApprovalRecord): Approval => {
  const [member, sender] = [roster.byKey(record.member), roster.byKey(record.sender)]
  return {
    id: record.id,
    kind: record.kind,
    state: record.state,
    member: member.id,
    from: sender.id,
    summary: summaryOf(record.kind, member, sender),
    detail: record.detail,
    cwd: record.cwd ?? undefined,
    questions: record.questions,
    createdAt: isoTime(record.createdAt),
    expiresAt: record.expiresAt === null ? undefined : isoTime(record.expiresAt),
    decidedBy: record.decidedBy ?? undefined,
    decidedAt: record.decidedAt === null ? undefined : isoTime(record.decidedAt),
    answers: record.answers ?? undefined,
  }
}

/** Records a person's decision, wherever it was made. Gives false if another came first. */
export const recordDecision = Effect.fnUntraced(function* (
  approval: ApprovalRecord,
  { allow, answers }: Decision,
  decidedBy: string,
): Effect.fn.Return<boolean, JournalError, WorldServices> {
  const journal = yield* Journal
  const current = yield* world
  return yield* journal.approvals.decide(
    approval.id,
    { state: allow ? "allowed" : "declined", decidedBy, answers: answers ?? null },
    { gate: pushGate(current, current.roster.byKey(approval.member)) },
  )
})

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Delivery } from "../../services/Delivery.ts"
import { type JournalError, refuse, type RelayError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { Gate, Taker } from "../../services/Mailboxes.ts"
import { type MemberKey, OPERATOR } from "../../services/Member.ts"
import type { MessageRecord } from "../../services/Message.ts"
import type { Method, Params, Result } from "../../services/Operations.ts"
import type { Caller } from "../../services/Relay.ts"
import type { Roster } from "../../services/Roster.ts"
import { pageBytes } from "../fitting.ts"
import { pullGate, requiredTrust } from "../guards.ts"
import type { WorldServices } from "../presence.ts"

export type OperationServices = WorldServices | Delivery

export type Program<A> = Effect.Effect<A, RelayError | JournalError, OperationServices | Scope.Scope>

/** The program of one operation. Its parameters are already validated. */
export type Handler<M extends Method> = (caller: Caller, params: Params<M>) => Program<Result<M>>

export const isOperator = ({ member }: Caller): boolean => member.id === OPERATOR

/** Whose mail the caller may see: its own, or everyone's for the operator. */
export const partyOf = (caller: Caller): MemberKey | undefined => (isOperator(caller) ? undefined : caller.member.key)

/** What the caller may read now. A sub-agent's sandbox can differ from its root's, and the wider of the two counts. */
export const gateOf = (roster: Roster, { member: { key, access } }: Caller): Gate => {
  const recorded = roster.byKey(key)
  const asCalled = { ...recorded, access }
  return pullGate(requiredTrust(asCalled) > requiredTrust(recorded) ? asCalled : recorded)
}

/** The caller as it takes mail. Its call is named only if the relay can later find that in its history. */
export const takerOf = (roster: Roster, caller: Caller, waitMs: number): Taker => {
  const {
    member: { delivery, nativeId },
    callId,
    turnId,
  } = caller
  return {
    gate: () => gateOf(roster, caller),
    call: delivery === "push" && nativeId !== null && callId !== undefined ? { callId, nativeId } : undefined,
    turnId,
    maxBytes: pageBytes(caller),
    waitMs,
  }
}

/** Other members' mail, and mail that awaits consent, is reported exactly as mail that does not exist. */
export const visibleMessage = Effect.fnUntraced(function* (
  caller: Caller,
  id: string,
): Effect.fn.Return<MessageRecord, RelayError | JournalError, Journal> {
  const journal = yield* Journal
  const [message] = yield* journal.mail.get([id.trim()])
  const party = partyOf(caller)
  const mayRead = (held: MessageRecord): boolean =>
    held.state === "accepted" || held.trust >= gateOf(journal.roster, caller).trust
  if (message && (party === undefined || party === message.sender || (party === message.recipient && mayRead(message))))
    return message
  return yield* refuse("not_found", `You sent or received no message with the id ${JSON.stringify(id)}. Check the id.`)
})

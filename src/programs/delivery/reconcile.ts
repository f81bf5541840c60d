import * as Effect from "effect/Effect"
import type { JournalError } from "../../services/Errors.ts"
import type { Conversation, Gone, Unreachable } from "../../services/Harness.ts"
import { type Attempt, Journal } from "../../services/Journal.ts"
import { world, type WorldServices } from "../presence.ts"

const UNKNOWABLE =
  "Its delivery was cut, and the recipient has no history to check, so it may or may not have arrived. It will not be sent again unless the operator runs `agent-relay resolve`."

/**
 * Settles an attempt that ended without a receipt, from the recipient's own history.
 * Gives false if that has to be tried again later.
 */
export const reconcile = Effect.fnUntraced(function* (
  conversation: Conversation,
  attempt: Attempt,
): Effect.fn.Return<boolean, Unreachable | Gone | JournalError, WorldServices> {
  const { attempts } = yield* Journal
  const { host, roster, processes } = yield* world
  // A suspended host may wake between its claim and its submit. This is read before the history is,
  // so that anything which that host did submit is there to be found.
  const owner = roster.hosts.find(({ id }) => id === attempt.host && id !== host.id)
  const mayStillSubmit = owner !== undefined && processes.exists(owner.process)
  if (attempt.state === "submitting") yield* attempts.cut(attempt.id, !mayStillSubmit)

  const finding = yield* conversation.find(attempt)
  if (finding === "present") yield* attempts.accept(attempt.id)
  else if (finding === "undecided" || mayStillSubmit) return false
  else if (finding === "absent") yield* attempts.close(attempt.id, "cut", { state: "queued" })
  else yield* attempts.close(attempt.id, "cut", { state: "uncertain", reason: UNKNOWABLE, tell: UNKNOWABLE })
  return true
})

import * as Effect from "effect/Effect"
import { Journal } from "../../services/Journal.ts"
import { OPERATOR } from "../../services/Member.ts"
import { fittedOne } from "../fitting.ts"
import { healthOf } from "../health.ts"
import { world } from "../presence.ts"
import { messageView } from "../views.ts"
import { type Handler, partyOf, visibleMessage } from "./Handler.ts"

export const status: Handler<"status"> = Effect.fnUntraced(function* (caller, { id, offset }) {
  const journal = yield* Journal
  const current = yield* world
  if (id !== undefined)
    return { message: fittedOne(caller.member, messageView(current, yield* visibleMessage(caller, id)), offset) }
  const operator = current.roster.byId(OPERATOR)
  return {
    self: caller.member.id,
    counts: yield* journal.mail.counts(partyOf(caller)),
    openTasks: yield* journal.tasks.countOpen(partyOf(caller)),
    pendingApprovals: yield* journal.approvals.countPending,
    operatorUnread: operator === undefined ? 0 : yield* journal.mail.unread(operator.key),
    ...healthOf(current),
  }
})

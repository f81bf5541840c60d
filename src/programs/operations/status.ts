import * as Effect from "effect/Effect"
import { Journal } from "../../services/Journal.ts"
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
  return { self: caller.member.id, counts: yield* journal.mail.counts(partyOf(caller)), ...healthOf(current) }
})

import * as Effect from "effect/Effect"
import { Journal } from "../../services/Journal.ts"
import { healthOf } from "../health.ts"
import { world } from "../presence.ts"
import { messageView } from "../views.ts"
import { type Handler, partyOf, visibleMessage } from "./Handler.ts"

export const status: Handler<"status"> = Effect.fnUntraced(function* (caller, { id }) {
  const journal = yield* Journal
  const current = yield* world
  if (id !== undefined) return { message: messageView(current, yield* visibleMessage(caller, id)) }
  return { self: caller.member.id, counts: yield* journal.mail.counts(partyOf(caller)), ...healthOf(current) }
})

import * as Effect from "effect/Effect"
import { Journal } from "../../services/Journal.ts"
import { findMember } from "../addressing.ts"
import { fitted, pageBytes } from "../fitting.ts"
import { world } from "../presence.ts"
import { messageView } from "../views.ts"
import { gateOf, type Handler, isOperator, visibleMessage } from "./Handler.ts"

const DEFAULT_LIMIT = 20

export const history: Handler<"history"> = Effect.fnUntraced(function* (
  caller,
  { limit = DEFAULT_LIMIT, before, ...params },
) {
  const journal = yield* Journal
  const current = yield* world
  const { member } = caller
  const { mail, isLast } = yield* journal.history.list({
    ...params,
    party: isOperator(caller) ? undefined : { key: member.key, trust: gateOf(journal.roster, caller).trust },
    with: params.with === undefined ? undefined : (yield* findMember(current, caller, params.with)).key,
    beforeSeq: before === undefined ? undefined : (yield* visibleMessage(caller, before)).seq,
    limit,
    maxBytes: pageBytes(caller),
  })
  return {
    messages: fitted(
      member,
      mail.map((message) => messageView(current, message)),
    ),
    before: isLast ? undefined : mail.at(-1)?.id,
  }
})

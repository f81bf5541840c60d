import * as Effect from "effect/Effect"
import type { Mail, Mailboxes } from "../../services/Mailboxes.ts"
import { passing } from "./conditions.ts"
import { forward } from "./forward.ts"
import type { Receipts } from "./receipts.ts"
import { within } from "./rows.ts"
import type { Store } from "./Store.ts"
import type { Work } from "./writer.ts"

export const makePull =
  (store: Store, receipts: Receipts): Mailboxes["pull"] =>
  (request) => {
    const { sql } = store
    const { gate, adopt, batch, limit, maxBytes } = request
    const take: Work<Mail | undefined> = Effect.fnUntraced(function* (transaction) {
      const earlier = yield* receipts.replay(request, batch)(transaction)
      if (earlier.length > 0) return earlier
      if (adopt !== undefined) yield* forward(store, adopt)(transaction)
      const open = passing(sql, gate(), transaction.now)
      const heads = yield* sql<{ seq: number; bytes: number }>`
        SELECT seq, length(body) AS bytes FROM messages WHERE ${open} ORDER BY seq LIMIT ${limit}`
      const last = within(heads, maxBytes).at(-1)
      return last && (yield* receipts.take(request, batch, sql`${open} AND seq <= ${last.seq}`)(transaction))
    })
    const watched = adopt === undefined ? [gate().recipient] : [gate().recipient, adopt.from.recipient]
    return Effect.flatMap(receipts.whenReady(request, watched, take), (mail) => store.named(mail ?? []))
  }

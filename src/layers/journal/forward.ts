import * as Effect from "effect/Effect"
import type { Gate } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { passing } from "./conditions.ts"
import { addContacts } from "./insert.ts"
import { headerColumns, mailFrom } from "./rows.ts"
import { reindex } from "./search.ts"
import type { Store } from "./Store.ts"
import type { Work } from "./writer.ts"

/** Leaves the journal as if the mail had been sent to `to` in the first place. */
export const forward = (store: Store, from: Gate, to: MemberKey): Work<void> =>
  Effect.fnUntraced(function* (transaction) {
    const { sql } = store
    const moved = yield* mailFrom(sql`
      UPDATE messages SET recipient = ${to}
      WHERE ${passing(sql, from, transaction.now)} AND sender <> ${to}
      RETURNING ${headerColumns}`)
    if (moved.length === 0) return
    yield* addContacts(store, moved)
    for (const { id, kind, seq } of moved) {
      yield* reindex(store, seq)
      if (kind === "task") yield* sql`UPDATE waits SET worker = ${to} WHERE task = ${id}`
    }
    transaction.members.add(to)
  })

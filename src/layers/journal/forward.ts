import * as Effect from "effect/Effect"
import type { Forwarding } from "../../services/Mailboxes.ts"
import { passing } from "./conditions.ts"
import { addContacts } from "./insert.ts"
import { headerColumns, mailFrom } from "./rows.ts"
import { reindex } from "./search.ts"
import type { Store } from "./Store.ts"
import { applyEvent, carriesTask } from "./taskWriter.ts"
import type { Work } from "./writer.ts"

/** Leaves the journal as if the mail had been sent to its new recipient in the first place. */
export const forward = (store: Store, { from, to }: Forwarding): Work<void> =>
  Effect.fnUntraced(function* (transaction) {
    const { sql, roster } = store
    const waiting = yield* mailFrom(
      sql`SELECT ${headerColumns} FROM messages WHERE ${passing(sql, from, transaction.now)}`,
    )
    for (const message of waiting) {
      const recipient = roster.has(message.sender) ? to(message) : undefined
      if (recipient === undefined || recipient === message.sender) continue
      yield* sql`UPDATE messages SET recipient = ${recipient} WHERE seq = ${message.seq}`
      yield* addContacts(store, [{ ...message, recipient }])
      yield* reindex(store, message.seq)
      if (carriesTask(message))
        yield* applyEvent(store, transaction, message.id, { _tag: "Readdressed", worker: recipient })
      transaction.members.add(recipient)
    }
  })

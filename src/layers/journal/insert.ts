import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { camelToSnake } from "effect/String"
import type { Mail, Notices } from "../../services/Journal.ts"
import type { Draft } from "../../services/Message.ts"
import { draftFields } from "./rows.ts"
import type { Store } from "./Store.ts"
import type { Transaction } from "./writer.ts"

const columns = [...draftFields.map(camelToSnake), "team", "body"]

/** One statement refuses a known id and a full mailbox, so that a usual send needs no other. */
const insertText = `
  INSERT INTO messages (${columns.join(", ")})
  SELECT ${columns.map(() => "?").join(", ")}
  WHERE COALESCE((SELECT received FROM tallies WHERE team = ? AND state = 'queued' AND member = ?), 0) < ?
  ON CONFLICT (id) DO NOTHING RETURNING seq`

/**
 * Stores a draft unless its id is known or the recipient has `limit` messages queued.
 * Of two drafts that answer one task, only the first is its outcome: a later one that the
 * relay wrote is dropped, and one that an agent wrote is ordinary mail.
 */
export const insert = Effect.fnUntraced(function* (
  { sql, team, roster }: Store,
  transaction: Transaction,
  proposed: Draft,
  limit: number,
): Effect.fn.Return<boolean, SqlError> {
  let draft = proposed
  if (draft.answers !== null) {
    const open = yield* sql`SELECT 1 FROM messages WHERE id = ${draft.answers} AND outcome IS NULL`
    if (open.length === 0 && draft.automatic) return false
    if (open.length === 0) draft = { ...draft, answers: null }
  }
  const values: Array<unknown> = draftFields.map((field) => draft[field])
  values.push(team, Buffer.from(draft.body), team, draft.recipient, limit)
  if ((yield* sql.unsafe(insertText, values)).length === 0) return false
  if (draft.answers !== null) yield* sql`UPDATE messages SET outcome = ${draft.id} WHERE id = ${draft.answers}`
  // Only a conversation can have full access, so only its own letters open its door.
  if (!draft.automatic && roster.byKey(draft.sender).harness !== "external") {
    yield* sql`INSERT INTO contacts (sender, recipient) VALUES (${draft.sender}, ${draft.recipient}) ON CONFLICT DO NOTHING`
  }
  transaction.members.add(draft.recipient)
  transaction.expiry ||= draft.expiresAt !== null
  return true
})

/** A full mailbox does not stop a notice: there is at most one for each message that its owner sent. */
export const insertNotices = (
  store: Store,
  transaction: Transaction,
  settled: Mail,
  notices: Notices | undefined,
): Effect.Effect<void, SqlError> =>
  Effect.forEach(notices?.(settled) ?? [], (draft) => insert(store, transaction, draft, Number.MAX_SAFE_INTEGER), {
    discard: true,
  })

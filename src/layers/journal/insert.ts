import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { camelToSnake } from "effect/String"
import type { Draft } from "../../services/Message.ts"
import { draftFields, storable } from "./rows.ts"
import type { Store } from "./Store.ts"
import type { Transaction } from "./writer.ts"

const columns = [...draftFields.map(camelToSnake), "team", "body"]
const MAX_ROWS = 32

/** Every send runs one of these, so their texts are made once instead of compiled each time. */
const insertTexts = new Map<string, string>()

const insertText = ({ sql }: Store, rows: number): string => {
  const numbered = sql.onDialectOrElse({ pg: () => true, orElse: () => false })
  const key = `${numbered} ${rows}`
  let text = insertTexts.get(key)
  if (text === undefined) {
    let count = 0
    const values = Array.from(
      { length: rows },
      () => `(${columns.map(() => (numbered ? `$${++count}` : "?")).join(",")})`,
    )
    text = `INSERT INTO messages (${columns.join(",")}) VALUES ${values.join(",")}`
    insertTexts.set(key, text)
  }
  return text
}

/** Only a conversation can have full access, so only its own letters open its door. */
export const addContacts = ({ sql, roster }: Store, letters: ReadonlyArray<Draft>): Effect.Effect<void, SqlError> =>
  Effect.forEach(
    letters.filter(({ automatic, sender }) => !automatic && roster.byKey(sender).harness !== "external"),
    ({ sender, recipient }) =>
      sql`INSERT INTO contacts (sender, recipient) VALUES (${sender}, ${recipient}) ON CONFLICT DO NOTHING`,
    { discard: true },
  )

/** Stores drafts as they are. */
export const insertRows = Effect.fnUntraced(function* (
  store: Store,
  transaction: Transaction,
  drafts: ReadonlyArray<Draft>,
  onKnownId: "fail" | "skip",
): Effect.fn.Return<void, SqlError> {
  const { sql, team } = store
  for (let start = 0; start < drafts.length; start += MAX_ROWS) {
    const rows = drafts.slice(start, start + MAX_ROWS)
    const values: Array<unknown> = []
    for (const draft of rows) {
      for (const field of draftFields) values.push(storable(draft[field]))
      values.push(team, Buffer.from(draft.body))
    }
    const text = insertText(store, rows.length)
    yield* sql.unsafe(onKnownId === "fail" ? text : `${text} ON CONFLICT (id) DO NOTHING`, values)
  }
  yield* addContacts(store, drafts)
  for (const { recipient, expiresAt } of drafts) {
    transaction.members.add(recipient)
    transaction.expiry ||= expiresAt !== null
  }
})

import { isArrayNonEmpty } from "effect/Array"
import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Fragment } from "effect/sql/Statement"
import type { Stored } from "../../services/Mailboxes.ts"
import type { MemberKey } from "../../services/Member.ts"
import { bodyText, within } from "./rows.ts"
import type { Store } from "./Store.ts"
import { termsOf } from "./terms.ts"

/** One step holds the writer for a few milliseconds. */
const STEP = { rows: 200, bytes: 128 * 1024 }

/** No text gives a term with this character, so no body can pose as another member's mail. */
const partyTerm = (member: MemberKey): string => `§${member}`

const addEntries = Effect.fnUntraced(function* ({ sql }: Store, which: Fragment): Effect.fn.Return<void, SqlError> {
  const rows = yield* sql<{ seq: number; sender: MemberKey; recipient: MemberKey; body: Uint8Array }>`
    SELECT seq, sender, recipient, body FROM messages WHERE ${which}`
  const entries = rows.map(({ seq, sender, recipient, body }) => ({
    rowid: seq,
    terms: `${termsOf(bodyText(body)).join(" ")} ${partyTerm(sender)} ${partyTerm(recipient)}`,
  }))
  if (isArrayNonEmpty(entries)) yield* sql`INSERT INTO search ${sql.insert(entries)}`
})

/** For a message whose parties have changed. */
export const reindex = (store: Store, seq: number): Effect.Effect<void, SqlError> =>
  Effect.andThen(
    store.sql`DELETE FROM search WHERE rowid = ${seq}`,
    addEntries(store, store.sql`seq = ${seq} AND seq <= (SELECT seq FROM search_progress)`),
  )

/** Adds the next stretch of mail, of any team, to the full-text index. Gives false if there was none. */
export const indexMore = (store: Store): Stored<boolean> => {
  const { sql, read, write } = store
  const unindexed = sql<{ seq: number; bytes: number }>`
    SELECT seq, length(body) AS bytes FROM messages WHERE seq > (SELECT seq FROM search_progress) ORDER BY seq LIMIT ${STEP.rows}`
  const step = Effect.gen(function* () {
    const last = within(yield* unindexed, STEP.bytes).at(-1)
    if (last === undefined) return false
    yield* addEntries(store, sql`seq > (SELECT seq FROM search_progress) AND seq <= ${last.seq}`)
    yield* sql`UPDATE search_progress SET seq = ${last.seq}`
    return true
  })
  return Effect.flatMap(read(unindexed), (heads) => (heads.length === 0 ? Effect.succeed(false) : write(() => step)))
}

/**
 * The newest mail that has every phrase and every party, as a query of `seq`.
 * Where the other conditions leave `few` messages, it starts from those instead of from the matches.
 */
export const matching = (
  { sql }: Store,
  wanted: { readonly phrases: ReadonlyArray<ReadonlyArray<string>>; readonly parties: ReadonlyArray<MemberKey> },
  conditions: Fragment,
  before: number,
  few: boolean,
): Fragment => {
  const phrases = [...wanted.phrases.map((terms) => terms.join(" ")), ...wanted.parties.map(partyTerm)]
  const [tables, order] = few ? ["messages CROSS JOIN search", "seq"] : ["search CROSS JOIN messages", "search.rowid"]
  const matches = sql.onDialectOrElse({
    // The index finds the terms, and the stored text shows that they are neighbours.
    pg: () =>
      sql.and([
        sql`string_to_array(terms, ' ') @> string_to_array(${phrases.join(" ")}, ' ')`,
        ...phrases
          .filter((phrase) => phrase.includes(" "))
          .map((phrase) => sql`strpos(' ' || terms, ${` ${phrase} `}) > 0`),
      ]),
    orElse: () => sql`search MATCH ${phrases.map((phrase) => `"${phrase}"`).join(" ")}`,
  })
  return sql`
    SELECT seq FROM ${sql.literal(tables)} WHERE search.rowid = messages.seq
    AND ${matches} AND ${sql.literal(order)} < ${before} AND ${conditions} ORDER BY ${sql.literal(order)} DESC`
}

/** For text that gives no term. No index serves it. */
export const containing = ({ sql }: Store, text: string): Fragment =>
  sql.onDialectOrElse({
    pg: () => sql`position(${Buffer.from(text)} IN body) > 0`,
    orElse: () => sql`instr(body, ${Buffer.from(text)}) > 0`,
  })

/** Takes removed mail out of the index. SQLite reuses the numbers of the newest rows, so the index may have to step back. */
export const forget = ({ sql }: Store, seqs: ReadonlyArray<number>): Effect.Effect<unknown, SqlError> =>
  Effect.andThen(
    sql`DELETE FROM search WHERE ${sql.in("rowid", seqs)}`,
    sql`UPDATE search_progress SET seq = newest FROM (SELECT COALESCE(MAX(seq), 0) AS newest FROM messages) AS mail WHERE seq > newest`,
  )

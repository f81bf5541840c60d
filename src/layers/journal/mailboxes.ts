import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Mail, Mailboxes, Waiting } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { CANCELLED, State } from "../../services/Message.ts"
import { makeAppend } from "./append.ts"
import { passing, settling } from "./conditions.ts"
import { forward } from "./forward.ts"
import { insertNotices } from "./insert.ts"
import { makePull } from "./pull.ts"
import { headerColumns, messageColumns, mailFrom } from "./rows.ts"
import type { Store } from "./Store.ts"

/** Bounds how long one settlement holds the writer. */
const SETTLE_CHUNK = 500

export const makeMailboxes = (store: Store, maxQueued: number): Mailboxes => {
  const { sql, team, read, write } = store

  const get = (ids: ReadonlyArray<string>): Effect.Effect<Mail, SqlError> =>
    mailFrom(sql`SELECT ${messageColumns} FROM messages WHERE ${sql.in("id", ids)} AND team = ${team}`)

  const settleChunk: Mailboxes["settle"] = ({ from, ids, party, expired }, settlement) =>
    write(
      Effect.fnUntraced(function* (transaction) {
        const anyRecipient = sql`recipient IN (SELECT member FROM tallies WHERE team = ${team} AND state = ${from})`
        const conditions = [
          sql.literal(`state = '${from}'`),
          ids && sql`${sql.in("id", ids)} AND team = ${team}`,
          party !== undefined &&
            sql`((sender = ${party} AND answers IS NULL AND automatic = 0) OR recipient = ${party})`,
          expired && sql`team = ${team} AND expires_at <= ${transaction.now}`,
        ].filter((condition) => !!condition)
        if (conditions.length === 1) conditions.push(anyRecipient)
        const settled = yield* mailFrom(sql`
            UPDATE messages SET ${settling(sql, settlement, transaction.now)}
            WHERE seq IN (SELECT seq FROM messages WHERE ${sql.and(conditions)} LIMIT ${SETTLE_CHUNK})
            RETURNING ${headerColumns}`)
        for (const message of settled) transaction.members.add(message.recipient)
        if (from === "uncertain") {
          transaction.expiry = true
          yield* sql`
            DELETE FROM attempts WHERE team = ${team} AND state = 'cut'
            AND NOT EXISTS (SELECT 1 FROM messages WHERE attempt = attempts.id AND state = 'uncertain')`
        }
        yield* insertNotices(store, transaction, settled, settlement.notices)
        const tasks = settled.filter(
          ({ kind, state }) => kind === "task" && (state === "discarded" || state === "expired"),
        )
        for (const task of tasks) {
          yield* sql`UPDATE messages SET outcome = ${CANCELLED} WHERE id = ${task.id} AND outcome IS NULL`
          transaction.members.add(task.sender)
        }
        return settled.length
      }),
    )

  return {
    append: makeAppend(store, maxQueued, get),
    get: (ids) => Effect.flatMap(read(get(ids)), store.named),
    counts: (member) =>
      Effect.map(
        read(sql<{ state: State; total: number }>`
          SELECT state, sent + received AS total FROM tallies
          WHERE team = ${team} AND ${sql.in("state", State.literals)} AND member = ${member ?? 0}`),
        (rows) => {
          const counts = { queued: 0, delivering: 0, accepted: 0, uncertain: 0, discarded: 0, expired: 0 }
          for (const { state, total } of rows) counts[state] += total
          return counts
        },
      ),
    busy: Effect.map(
      read(sql<{ member: MemberKey }>`
        SELECT member FROM tallies JOIN members ON members.key = member
        WHERE tallies.team = ${team} AND state = 'queued' AND received > 0 AND delivery = 'push' AND gone IS NULL
        UNION SELECT member FROM attempts WHERE team = ${team}`),
      (rows) => rows.map((row) => row.member),
    ),
    waiting: (gate, mode, limit) =>
      Effect.suspend(() =>
        // The inequality lets the planner use the index of the two rarer modes.
        read(sql<Waiting>`
          SELECT seq, kind, length(body) AS bytes FROM messages
          WHERE ${passing(sql, gate, store.now())}
          AND ${mode === "followup" ? sql`mode = 'followup'` : sql`mode <> 'followup' AND mode = ${mode}`}
          ORDER BY seq LIMIT ${limit}`),
      ),
    pull: makePull(store),
    settle: Effect.fnUntraced(function* (which, settlement) {
      for (let total = 0; ;) {
        const settled = yield* settleChunk(which, settlement)
        total += settled
        if (settled < SETTLE_CHUNK) return total
      }
    }),
    abandon: (notices) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const isGone = sql`recipient IN (SELECT key FROM members WHERE team = ${team} AND gone IS NOT NULL)`
          const abandoned = sql`
            kind = 'task' AND outcome IS NULL AND ${isGone}
            AND NOT EXISTS (SELECT 1 FROM attempts WHERE attempts.id = attempt)`
          const settlement = { state: "discarded", by: "relay", reason: "Its recipient is gone." } as const
          yield* sql`UPDATE messages SET ${settling(sql, settlement, transaction.now)} WHERE ${abandoned} AND state = 'queued'`
          const tasks = yield* mailFrom(sql`SELECT ${headerColumns} FROM messages WHERE ${abandoned}`)
          const stranded = yield* mailFrom(sql`
            UPDATE messages SET reason = ${settlement.reason} WHERE ${isGone} AND state = 'queued' AND reason IS NULL
            RETURNING ${headerColumns}`)
          yield* insertNotices(
            store,
            transaction,
            [...tasks, ...stranded].sort((a, b) => a.seq - b.seq),
            notices,
          )
        }),
      ),
    forward: (from, to) => write(forward(store, from, to)),
    nextExpiry: Effect.map(
      read(sql<{ at: number | null }>`
        SELECT MIN(expires_at) AS at FROM messages
        WHERE team = ${team} AND state = 'queued' AND expires_at IS NOT NULL`),
      ([row]) => row?.at ?? undefined,
    ),
  }
}

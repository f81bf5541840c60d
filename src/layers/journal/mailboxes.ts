import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Mail, Mailboxes, Waiting } from "../../services/Mailboxes.ts"
import type { MemberKey } from "../../services/Member.ts"
import { State } from "../../services/Message.ts"
import { openStates } from "../../services/Task.ts"
import { makeAppend } from "./append.ts"
import { isUnderWay, ownerTask, passing, settling } from "./conditions.ts"
import { forward } from "./forward.ts"
import { makePull } from "./pull.ts"
import type { Receipts } from "./receipts.ts"
import { headerColumns, messageColumns, mailFrom } from "./rows.ts"
import type { Store } from "./Store.ts"
import { tasksUnderWay, tasksWhere } from "./taskRows.ts"
import { afterSettling, applyEvent, tellSenders } from "./taskWriter.ts"

/** Bounds how long one settlement holds the writer. */
const SETTLE_CHUNK = 500

export const makeMailboxes = (store: Store, receipts: Receipts): Mailboxes => {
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
            sql`((sender = ${party} AND COALESCE(role, '') <> 'outcome' AND automatic = 0) OR recipient = ${party})`,
          expired && sql`team = ${team} AND expires_at <= ${transaction.now}`,
        ].filter((condition) => !!condition)
        if (conditions.length === 1) conditions.push(anyRecipient)
        const settled = yield* mailFrom(sql`
            UPDATE messages SET ${settling(sql, settlement, transaction.now)}
            WHERE seq IN (SELECT seq FROM messages WHERE ${sql.and(conditions)} LIMIT ${SETTLE_CHUNK})
            RETURNING ${headerColumns}`)
        if (from === "uncertain") {
          transaction.expiry = true
          yield* sql`
            DELETE FROM attempts WHERE team = ${team} AND state = 'cut'
            AND NOT EXISTS (SELECT 1 FROM messages WHERE attempt = attempts.id AND state = 'uncertain')`
        }
        yield* afterSettling(store, transaction, settled, settlement)
        return settled.length
      }),
    )

  return {
    append: makeAppend(store, get),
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
    unread: (recipient) =>
      Effect.map(
        read(sql<{ received: number }>`
          SELECT received FROM tallies WHERE team = ${team} AND state = 'queued' AND member = ${recipient}`),
        ([row]) => row?.received ?? 0,
      ),
    busy: Effect.map(
      read(sql<{ member: MemberKey }>`
        SELECT member FROM tallies JOIN members ON members.key = member
        WHERE tallies.team = ${team} AND state = 'queued' AND received > 0 AND delivery = 'push' AND gone IS NULL
        UNION SELECT member FROM attempts WHERE team = ${team}
        UNION SELECT worker FROM tasks JOIN members ON members.key = worker
        WHERE ${isUnderWay} AND kind = 'task' AND members.team = ${team} AND delivery = 'push'`),
      (rows) => rows.map((row) => row.member),
    ),
    waiting: (gate, which, limit) =>
      Effect.suspend(() =>
        // The inequality lets the planner use the index of the two rarer modes.
        read(sql<Waiting>`
          SELECT seq, kind, role, ${ownerTask} AS owner, length(body) AS bytes FROM messages
          WHERE ${passing(sql, gate, store.now())}
          AND ${
            which === "reminder"
              ? sql`about IS NOT NULL AND role = 'reminder'`
              : which === "followup"
                ? sql`mode = 'followup'`
                : sql`mode <> 'followup' AND mode = ${which}`
          }
          ORDER BY seq LIMIT ${limit}`),
      ),
    pull: makePull(store, receipts),
    settle: Effect.fnUntraced(function* (which, settlement) {
      for (let total = 0; ;) {
        const settled = yield* settleChunk(which, settlement)
        total += settled
        if (settled < SETTLE_CHUNK) return total
      }
    }),
    abandon: (causes) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const owed = yield* sql<{ member: MemberKey }>`
            SELECT member FROM tallies WHERE team = ${team} AND state = 'queued' AND received > 0
            UNION SELECT worker FROM tasks WHERE team = ${team} AND ${sql.in("state", openStates)}
            UNION SELECT worker FROM tasks WHERE ${isUnderWay}`
          for (const { member } of owed) {
            const cause = causes.get(member)
            if (cause === undefined) continue
            // A turn that took a task in may have ended well, and whoever follows it has the last word.
            const tasks = yield* tasksWhere(
              store,
              sql`worker = ${member} AND ${sql.in("state", openStates)} AND NOT (stage = 'turn' AND EXISTS (
                SELECT 1 FROM attempts WHERE member = ${member} AND attempts.state = 'running' AND call_id IS NULL
              ))`,
            )
            const failure = { _tag: "Failed", cause: `The task will not be answered. ${cause}` } as const
            // Nobody will see such a worker stop.
            const stopping = (yield* tasksUnderWay(store, member)).filter(({ stage }) => stage === "stopping")
            for (const task of [...tasks, ...stopping]) yield* applyEvent(store, transaction, task.id, failure)
            const stranded = yield* mailFrom(sql`
              UPDATE messages SET reason = 'Its recipient is gone.'
              WHERE recipient = ${member} AND state = 'queued' AND reason IS NULL RETURNING ${headerColumns}`)
            yield* tellSenders(store, transaction, stranded, `Your message is kept, but cannot be delivered. ${cause}`)
          }
        }),
      ),
    forward: (forwarding) => write(forward(store, forwarding)),
    nextExpiry: Effect.map(
      read(sql<{ at: number | null }>`
        SELECT MIN(expires_at) AS at FROM messages
        WHERE team = ${team} AND state = 'queued' AND expires_at IS NOT NULL`),
      ([row]) => row?.at ?? undefined,
    ),
  }
}

import * as Effect from "effect/Effect"
import type { Attempt, Attempts } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import type { MessageRecord } from "../../services/Message.ts"
import { passing, settling } from "./conditions.ts"
import { insertNotices } from "./insert.ts"
import { putBack } from "./pull.ts"
import { headerColumns, messageColumns, mailFrom, readerOf, toColumns } from "./rows.ts"
import type { Store } from "./Store.ts"

const attempts = readerOf<Attempt>([
  "id",
  "member",
  "nativeId",
  "host",
  "mode",
  "state",
  "task",
  "cancelled",
  "callId",
  "createdAt",
])

export const makeAttempts = (store: Store): Attempts => {
  const { sql, team, read, write } = store
  const isOpen = sql.literal("state IN ('delivering', 'uncertain')")

  return {
    unfinished: (member) =>
      read(attempts.from(sql`SELECT ${attempts.columns} FROM attempts WHERE member = ${member} ORDER BY created_at`)),

    unreleased: (host) =>
      read(attempts.from(sql`SELECT ${attempts.columns} FROM attempts WHERE host = ${host} AND state <> 'running'`)),

    claim: (attempt, gate, seqs, fence) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const fenced =
            "epoch" in fence
              ? sql`EXISTS (SELECT 1 FROM machines WHERE team = ${team} AND holder = ${attempt.host} AND epoch = ${fence.epoch})`
              : sql`holder = ${fence.process}`
          const allowed = yield* sql`
            SELECT 1 FROM members JOIN teams ON teams.key = members.team
            WHERE members.key = ${attempt.member} AND members.paused = 0 AND teams.paused = 0 AND ${fenced}`
          if (allowed.length === 0) {
            transaction.roster = true
            return []
          }
          const claimed = yield* mailFrom(sql`
            UPDATE messages SET state = 'delivering', attempt = ${attempt.id}
            WHERE ${sql.in("seq", seqs)} AND ${passing(sql, gate, transaction.now)} RETURNING ${messageColumns}`)
          if (claimed.length > 0) yield* sql`INSERT INTO attempts ${sql.insert(toColumns({ ...attempt, team }))}`
          return claimed
        }),
      ).pipe(Effect.flatMap(store.named)),

    cut: (id, released) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const [attempt] = yield* sql<{ member: MemberKey }>`
            UPDATE attempts SET state = 'cut' ${sql.literal(released ? ", host = NULL" : "")}
            WHERE id = ${id} AND state <> 'running' RETURNING member`
          if (attempt === undefined) return
          yield* sql`UPDATE messages SET state = 'uncertain' WHERE attempt = ${id} AND state = 'delivering'`
          transaction.members.add(attempt.member)
        }),
      ),

    accept: (id) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          yield* sql`UPDATE attempts SET state = 'running' WHERE id = ${id}`
          yield* sql`
            UPDATE messages SET ${settling(sql, { state: "accepted" }, transaction.now)} WHERE attempt = ${id} AND ${isOpen}`
          transaction.announce = true
        }),
      ),

    close: (id, from, settlement) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const [attempt] = yield* sql<{ member: MemberKey }>`
            DELETE FROM attempts WHERE id = ${id} AND state = ${from} RETURNING member`
          if (attempt === undefined) return
          transaction.members.add(attempt.member)
          if (from === "running" && settlement.notices === undefined) return
          const mail = yield* from === "running"
            ? mailFrom(sql`SELECT ${headerColumns} FROM messages WHERE attempt = ${id}`)
            : mailFrom(sql`
                UPDATE messages SET ${settling(sql, settlement, transaction.now)} WHERE attempt = ${id} AND ${isOpen}
                RETURNING ${headerColumns}`)
          transaction.expiry ||= mail.some((message) => message.expiresAt !== null)
          yield* insertNotices(store, transaction, mail, settlement.notices)
        }),
      ),

    confirm: (id, callId, lost) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const ended = yield* sql`DELETE FROM attempts WHERE id = ${id} AND call_id = ${callId} RETURNING id`
          if (lost && ended.length > 0) yield* putBack(store, id)(transaction)
        }),
      ),

    mailOf: (ids) =>
      read(sql<Pick<MessageRecord, "id" | "attempt" | "sender" | "recipient">>`
        SELECT id, attempt, sender, recipient FROM messages WHERE ${sql.in("attempt", ids)} ORDER BY mode = 'quiet', seq`),
  }
}

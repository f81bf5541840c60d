import * as Effect from "effect/Effect"
import { whyItEnded } from "../../programs/tasks/decideTurn.ts"
import { continuesTask } from "../../programs/tasks/participation.ts"
import type { Attempt, Attempts } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { forgetCause, recordWake } from "./chains.ts"
import { passing, settling } from "./conditions.ts"
import { putBack } from "./receipts.ts"
import { headerColumns, messageColumns, mailFrom, readerOf, toColumns } from "./rows.ts"
import type { Store } from "./Store.ts"
import { inputsWhere } from "./taskRows.ts"
import { afterSettling, applyEvent, carriesTask, tellSenders } from "./taskWriter.ts"

const attempts = readerOf<Attempt>(["id", "member", "nativeId", "host", "mode", "state", "callId", "createdAt"])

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
          const chosen = sql`${sql.in("seq", seqs)} AND ${passing(sql, gate, transaction.now)}`
          const wakes = attempt.mode !== "quiet" && gate.chain
          if (wakes && !(yield* recordWake(store, attempt.member, chosen, wakes)(transaction))) return []
          const claimed = yield* mailFrom(sql`
            UPDATE messages SET state = 'delivering', attempt = ${attempt.id} WHERE ${chosen} RETURNING ${messageColumns}`)
          if (claimed.length === 0) return claimed
          yield* sql`INSERT INTO attempts ${sql.insert(toColumns({ ...attempt, team }))}`
          if (claimed.every(({ kind, role }) => kind !== "task" && role === null)) return claimed
          for (const input of yield* inputsWhere(store, sql`attempt = ${attempt.id}`)) {
            const task = input.role === "question" ? input.id : continuesTask(input) ? input.owner : null
            if (task !== null) yield* applyEvent(store, transaction, task, { _tag: "HandedOver" })
          }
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

    finish: (id, result) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const mail = yield* mailFrom(sql`
            UPDATE messages SET ${settling(sql, { state: "accepted" }, transaction.now)} WHERE attempt = ${id} AND ${isOpen}
            RETURNING ${headerColumns}`)
          yield* sql`DELETE FROM attempts WHERE id = ${id}`
          const cause = "failure" in result ? whyItEnded({ status: "failed", cause: result.failure }) : ""
          for (const message of mail) {
            const event =
              "text" in result ? ({ _tag: "Handled", ...result } as const) : ({ _tag: "Failed", cause } as const)
            if (carriesTask(message) && (message.kind === "task" || "failure" in result || /\S/.test(result.text)))
              yield* applyEvent(store, transaction, message.id, event)
            // What the app sends after its handler has ended is its own doing.
            yield* forgetCause(store, message.recipient)
            transaction.members.add(message.recipient)
          }
          if (cause !== "") yield* tellSenders(store, transaction, mail, cause)
        }),
      ),

    close: (id, from, settlement) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const [attempt] = yield* sql<{ member: MemberKey }>`
            DELETE FROM attempts WHERE id = ${id} AND state = ${from} RETURNING member`
          if (attempt === undefined) return
          transaction.members.add(attempt.member)
          const mail = yield* mailFrom(sql`
            UPDATE messages SET ${settling(sql, settlement, transaction.now)} WHERE attempt = ${id} AND ${isOpen}
            RETURNING ${headerColumns}`)
          transaction.expiry ||= mail.some((message) => message.expiresAt !== null)
          yield* afterSettling(store, transaction, mail, settlement)
        }),
      ),

    confirm: (id, callId, lost) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const ended = yield* sql`DELETE FROM attempts WHERE id = ${id} AND call_id = ${callId} RETURNING id`
          if (lost && ended.length > 0) yield* putBack(store, id)(transaction)
        }),
      ),

    mailOf: (ids) => read(inputsWhere(store, sql.in("attempt", ids))),
  }
}

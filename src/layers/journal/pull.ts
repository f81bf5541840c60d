import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Mail, Mailboxes } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { passing, settling } from "./conditions.ts"
import { forward } from "./forward.ts"
import { messageColumns, mailFrom, within } from "./rows.ts"
import type { Store } from "./Store.ts"
import type { Work } from "./writer.ts"

export const putBack = ({ sql }: Store, batch: string): Work<void> =>
  Effect.fnUntraced(function* (transaction) {
    const returned = yield* sql<{ recipient: MemberKey }>`
      UPDATE messages SET ${settling(sql, { state: "queued" }, transaction.now)} WHERE attempt = ${batch} RETURNING recipient`
    yield* sql`DELETE FROM attempts WHERE id = ${batch}`
    for (const { recipient } of returned) transaction.members.add(recipient)
    transaction.expiry = true
  })

export const makePull = (store: Store): Mailboxes["pull"] => {
  const { sql, team, write, writeWhenReady } = store
  /** Batches taken but not yet handed over. A replay removes its batch: after that it must not go back. */
  const unconfirmed = new Map<string, object>()

  return (request) => {
    const { gate, adopt, answering, batch, call, limit, maxBytes, waitMs } = request
    const isUnconfirmed = (): boolean => unconfirmed.get(batch) === request
    const confirm = Effect.sync(() => {
      if (isUnconfirmed()) unconfirmed.delete(batch)
    })
    const restore = Effect.andThen(
      write((transaction) => (isUnconfirmed() ? putBack(store, batch)(transaction) : Effect.void)),
      confirm,
    )
    const undo = Effect.catch(restore, () => store.insist(restore))
    const take: Work<{ mail: Mail; replayed: boolean } | undefined> = Effect.fnUntraced(function* (transaction) {
      // It is compared with times in the host's own history, so it is not the database's.
      const calledAt = yield* Clock.currentTimeMillis
      const earlier = yield* mailFrom(sql`SELECT ${messageColumns} FROM messages WHERE attempt = ${batch}`)
      if (earlier.length > 0) {
        unconfirmed.delete(batch)
        if (call) yield* sql`UPDATE attempts SET call_id = ${call.callId}, created_at = ${calledAt} WHERE id = ${batch}`
        return { mail: earlier, replayed: true }
      }
      if (adopt !== undefined) yield* forward(store, adopt, gate().recipient)(transaction)
      const open = passing(sql, gate(), transaction.now, answering)
      const heads = yield* sql<{ seq: number; bytes: number }>`
        SELECT seq, length(body) AS bytes FROM messages WHERE ${open} ORDER BY seq LIMIT ${limit}`
      const last = within(heads, maxBytes).at(-1)
      if (last === undefined) {
        const ended =
          answering && (yield* sql`SELECT 1 FROM messages WHERE id = ${answering} AND outcome IS NOT NULL`).length > 0
        return ended ? { mail: [], replayed: true } : undefined
      }
      const taken = yield* mailFrom(sql`
        UPDATE messages SET state = 'accepted', attempt = ${batch}, delivered_by = 'pull', settled_at = ${transaction.now}
        WHERE ${open} AND seq <= ${last.seq} RETURNING ${messageColumns}`)
      unconfirmed.set(batch, request)
      if (call) {
        const { recipient } = gate()
        const task = taken.some(({ kind }) => kind === "task") ? 1 : 0
        yield* sql`
          INSERT INTO attempts (id, team, member, native_id, mode, state, task, cancelled, call_id, created_at)
          VALUES (${batch}, ${team}, ${recipient}, ${call.nativeId}, 'quiet', 'running', ${task}, 0, ${call.callId}, ${calledAt})`
        transaction.members.add(recipient)
      }
      return { mail: taken, replayed: false }
    })

    const watched = adopt === undefined ? [gate().recipient] : [gate().recipient, adopt.recipient]
    return writeWhenReady(watched, waitMs, take, ({ replayed }) =>
      replayed ? Effect.void : Effect.addFinalizer((exit) => (Exit.isSuccess(exit) ? confirm : undo)),
    ).pipe(
      // A commit whose reply was lost may stand all the same.
      Effect.tapError(() => (isUnconfirmed() ? store.insist(restore) : Effect.void)),
      Effect.flatMap((pulled) => store.named(pulled?.mail ?? [])),
    )
  }
}

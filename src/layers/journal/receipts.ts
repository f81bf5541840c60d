import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import type { Fragment } from "effect/sql/Statement"
import type { JournalError } from "../../services/Errors.ts"
import type { Mail, Taker } from "../../services/Mailboxes.ts"
import { hasTurns, type MemberKey } from "../../services/Member.ts"
import { settling } from "./conditions.ts"
import { headerColumns, mailFrom, messageColumns } from "./rows.ts"
import type { Store } from "./Store.ts"
import { inputsWhere, tasksUnderWay, tasksWhere } from "./taskRows.ts"
import { afterSettling, applyEvent, applyTo, carriesTask } from "./taskWriter.ts"
import type { Work } from "./writer.ts"

/** How a call takes mail, and gives it back if its result is not handed over. A batch names one taking. */
export interface Receipts {
  /** The mail that this batch took before, which from now on stays taken. */
  readonly replay: (taker: Taker, batch: string) => Work<Mail>
  readonly take: (taker: Taker, batch: string, which: Fragment) => Work<Mail>
  /** Runs `work` until it gives a value. What it took goes back if the scope closes with a failure. */
  readonly whenReady: <A>(
    taker: Taker,
    watched: ReadonlyArray<MemberKey>,
    work: Work<A | undefined>,
  ) => Effect.Effect<A | undefined, JournalError, Scope.Scope>
}

export const putBack = (store: Store, batch: string): Work<void> =>
  Effect.fnUntraced(function* (transaction) {
    const { sql } = store
    const returned = yield* mailFrom(sql`
      UPDATE messages SET ${settling(sql, { state: "queued" }, transaction.now)} WHERE attempt = ${batch} RETURNING ${headerColumns}`)
    yield* sql`DELETE FROM attempts WHERE id = ${batch}`
    yield* afterSettling(store, transaction, returned, { state: "queued" })
    transaction.expiry = true
  })

/** Pulled mail starts the tasks in it. In a conversation it is also input to whichever task has the turn. */
const tellTasks = (store: Store, { gate, turnId }: Taker, batch: string, taken: Mail): Work<void> =>
  Effect.fnUntraced(function* (transaction) {
    const { sql, roster } = store
    const { recipient } = gate()
    const isConversation = hasTurns(roster.byKey(recipient))
    for (const message of taken.filter(carriesTask)) {
      if (!isConversation || message.kind !== "task")
        yield* applyEvent(store, transaction, message.id, { _tag: "HandedOver" })
    }
    if (!isConversation) return
    const ids = taken.flatMap(({ id, kind }) => (kind === "task" ? id : []))
    const tasks = [...(yield* tasksUnderWay(store, recipient)), ...(yield* tasksWhere(store, sql.in("id", ids)))]
    if (tasks.length === 0) return
    const inputs = (yield* inputsWhere(store, sql`attempt = ${batch}`, true))
      .filter(({ automatic, role }) => !automatic || role !== null)
      .map(({ _tag, sender, owner, role, about, pulled }) => ({ _tag, sender, owner, role, about, pulled }))
    for (const task of tasks)
      yield* applyTo(store, transaction, task, { _tag: "Pulled", turnId: turnId ?? null, inputs })
  })

export const makeReceipts = (store: Store): Receipts => {
  const { sql, team, write, writeWhenReady } = store
  /** Who has taken each batch that is not yet handed over. */
  const unconfirmed = new Map<string, Taker>()
  const batchesByTaker = new WeakMap<Taker, Set<string>>()
  const batchesOf = (taker: Taker): Array<string> =>
    [...(batchesByTaker.get(taker) ?? [])].filter((batch) => unconfirmed.get(batch) === taker)

  return {
    replay: ({ call }, batch) =>
      Effect.fnUntraced(function* () {
        const earlier = yield* mailFrom(sql`SELECT ${messageColumns} FROM messages WHERE attempt = ${batch}`)
        if (earlier.length === 0) return earlier
        unconfirmed.delete(batch)
        const calledAt = yield* Clock.currentTimeMillis
        if (call) yield* sql`UPDATE attempts SET call_id = ${call.callId}, created_at = ${calledAt} WHERE id = ${batch}`
        return earlier
      }),

    take: (taker, batch, which) =>
      Effect.fnUntraced(function* (transaction) {
        const taken = yield* mailFrom(sql`
          UPDATE messages SET state = 'accepted', attempt = ${batch}, delivered_by = 'pull', settled_at = ${transaction.now}
          WHERE ${which} RETURNING ${messageColumns}`)
        unconfirmed.set(batch, taker)
        batchesByTaker.set(taker, (batchesByTaker.get(taker) ?? new Set<string>()).add(batch))
        const { call, gate } = taker
        if (call) {
          // It is compared with times in the host's own history, so it is not the database's.
          const calledAt = yield* Clock.currentTimeMillis
          yield* sql`
            INSERT INTO attempts (id, team, member, native_id, mode, state, call_id, created_at)
            VALUES (${batch}, ${team}, ${gate().recipient}, ${call.nativeId}, 'quiet', 'running', ${call.callId}, ${calledAt})`
          transaction.members.add(gate().recipient)
        }
        yield* tellTasks(store, taker, batch, taken)(transaction)
        return taken
      }),

    whenReady: (taker, watched, work) => {
      const confirm = Effect.sync(() => batchesOf(taker).forEach((batch) => unconfirmed.delete(batch)))
      const restore = Effect.andThen(
        write((transaction) => Effect.forEach(batchesOf(taker), (batch) => putBack(store, batch)(transaction))),
        confirm,
      )
      const undo = Effect.catch(restore, () => store.insist(restore))
      const hasTaken = (): boolean => batchesOf(taker).length > 0
      return writeWhenReady(watched, taker.waitMs, work, () =>
        hasTaken() ? Effect.addFinalizer((exit) => (Exit.isSuccess(exit) ? confirm : undo)) : Effect.void,
      ).pipe(
        // A commit whose reply was lost may stand all the same.
        Effect.tapError(() => (hasTaken() ? store.insist(restore) : Effect.void)),
      )
    },
  }
}

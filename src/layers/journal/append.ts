import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { refuse, type RelayError } from "../../services/Errors.ts"
import type { Mail, Mailboxes, Sending } from "../../services/Mailboxes.ts"
import type { MemberKey } from "../../services/Member.ts"
import type { Draft } from "../../services/Message.ts"
import { isOpen } from "../../services/Task.ts"
import { insertRows } from "./insert.ts"
import type { Store } from "./Store.ts"
import { applyEvent, carriesTask, openTask } from "./taskWriter.ts"
import { beginWait } from "./waits.ts"
import type { Shortcut, Transaction } from "./writer.ts"

export const makeAppend = (
  store: Store,
  get: (ids: ReadonlyArray<string>) => Effect.Effect<Mail, SqlError>,
): Mailboxes["append"] => {
  const { sql, team, roster, write } = store
  const maxQueued = store.settings.maxQueuedPerMember

  /** Runs after the insert, which its failure rolls back. */
  const checkRoom = (drafts: ReadonlyArray<Draft>): Effect.Effect<void, SqlError | RelayError> =>
    Effect.flatMap(
      sql<{ member: MemberKey }>`
        SELECT member FROM tallies WHERE team = ${team} AND state = 'queued'
        AND ${sql.in("member", [...new Set(drafts.map(({ recipient }) => recipient))])} AND received > ${maxQueued}`,
      ([full]) =>
        full === undefined
          ? Effect.void
          : refuse(
              "mailbox_full",
              `${roster.byKey(full.member).id} has ${maxQueued} messages waiting (maxQueuedPerMember), so nothing was sent. Try again once it has read some, or discard some.`,
            ),
    )

  /** Sends that arrive together share their statements, as long as none is a retry or is refused. */
  const together: Shortcut<ReadonlyArray<Draft>> = (sends, transaction) => {
    const drafts = sends.flat()
    return Effect.andThen(insertRows(store, transaction, drafts, "fail"), checkRoom(drafts))
  }

  /** Tells a task what its worker wrote. A reply that comes after the outcome is ordinary mail. */
  const asStored = Effect.fnUntraced(function* (draft: Draft, transaction: Transaction) {
    const { id, about, role, kind, body } = draft
    if (about !== null && kind === "progress")
      yield* applyEvent(store, transaction, about, { _tag: "Progressed", by: draft.sender, text: body })
    if (about === null || role !== "outcome") return draft
    const task = yield* applyEvent(store, transaction, about, {
      _tag: "Replied",
      messageId: id,
      failed: kind === "failed",
    })
    return task !== undefined && isOpen(task) ? draft : { ...draft, role: null }
  })

  const alone = Effect.fnUntraced(function* (
    drafts: ReadonlyArray<Draft>,
    { wait, turnId }: Sending,
    transaction: Transaction,
  ) {
    const [first] = drafts
    if (first === undefined) return undefined
    const [stored] = yield* get([first.id])
    if (stored === undefined) {
      const rows = yield* Effect.forEach(drafts, (draft) => asStored(draft, transaction))
      yield* insertRows(store, transaction, rows, "skip")
      for (const draft of rows.filter(carriesTask)) yield* openTask(store, transaction, draft, turnId)
      // An outcome always fits: a worker that could not answer would leave its task open for good.
      yield* checkRoom(rows.filter(({ role }) => role === null))
    }
    if (wait) yield* beginWait(store, first.sender, [first.id], wait)(transaction)
    return stored
  })

  return (drafts, sending = {}) => {
    const canShare = drafts.every(({ kind, about }) => kind !== "task" && about === null)
    return write(
      (transaction) => alone(drafts, sending, transaction),
      canShare ? { shortcut: together, item: drafts } : undefined,
    )
  }
}

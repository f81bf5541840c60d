import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { refuse, type RelayError } from "../../services/Errors.ts"
import type { Mail, Mailboxes, Wait } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import type { Draft } from "../../services/Message.ts"
import { insert, insertRows } from "./insert.ts"
import type { Store } from "./Store.ts"
import { beginWait } from "./tasks.ts"
import type { Shortcut, Transaction } from "./writer.ts"

export const makeAppend = (
  store: Store,
  maxQueued: number,
  get: (ids: ReadonlyArray<string>) => Effect.Effect<Mail, SqlError>,
): Mailboxes["append"] => {
  const { sql, team, roster, write } = store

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

  const alone = Effect.fnUntraced(function* (
    drafts: ReadonlyArray<Draft>,
    wait: Wait | undefined,
    transaction: Transaction,
  ) {
    const [first] = drafts
    if (first === undefined) return undefined
    if (wait) yield* beginWait(store, first, wait)(transaction)
    const [stored] = yield* get([first.id])
    if (stored !== undefined) return stored
    for (const draft of drafts) yield* insert(store, transaction, draft)
    yield* checkRoom(drafts)
    return undefined
  })

  return (drafts, wait) => {
    const canShare = wait === undefined && drafts.every(({ answers }) => answers === null)
    return write(
      (transaction) => alone(drafts, wait, transaction),
      canShare ? { shortcut: together, item: drafts } : undefined,
    )
  }
}

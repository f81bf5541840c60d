import * as Effect from "effect/Effect"
import type { History } from "../../services/Journal.ts"
import { forget } from "./search.ts"
import type { Store } from "./Store.ts"

/** One step holds the journal's write lock briefly, and the pause lets running hosts have it. */
const STEP = 500
const PAUSE_MS = 3

/** Removes settled mail that nothing open refers to: no unanswered task, no task whose outcome waits, no running turn. */
export const makePrune = (store: Store): History["prune"] =>
  Effect.fnUntraced(function* ({ before, dryRun, onProgress }) {
    const { sql, team, read, write } = store
    const isSpent = sql`
      team = ${team} AND state IN ('accepted', 'discarded', 'expired') AND settled_at <= ${before}
      AND (kind <> 'task' OR outcome IS NOT NULL)
      AND NOT EXISTS (SELECT 1 FROM attempts WHERE attempts.id = messages.attempt)
      AND NOT EXISTS (
        SELECT 1 FROM messages AS answer WHERE answer.id = messages.outcome AND answer.state IN ('queued', 'delivering', 'uncertain')
      )`
    let total = 0
    for (let after = 0; ;) {
      const seqs = (yield* read(
        sql<{ seq: number }>`SELECT seq FROM messages WHERE seq > ${after} AND ${isSpent} ORDER BY seq LIMIT ${STEP}`,
      )).map(({ seq }) => seq)
      const last = seqs.at(-1)
      if (last === undefined) return total
      after = last
      const remove = sql<{
        seq: number
      }>`DELETE FROM messages WHERE ${sql.in("seq", seqs)} AND ${isSpent} RETURNING seq`
      total += (
        dryRun
          ? seqs
          : yield* write(() =>
              Effect.tap(remove, (rows) =>
                forget(
                  store,
                  rows.map(({ seq }) => seq),
                ),
              ),
            )
      ).length
      onProgress(total)
      yield* Effect.sleep(PAUSE_MS)
    }
  })

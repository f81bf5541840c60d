import * as Effect from "effect/Effect"
import type { History } from "../../services/Journal.ts"
import { forget } from "./search.ts"
import type { Store } from "./Store.ts"

/** One step holds the journal's write lock briefly, and the pause lets running hosts have it. */
const STEP = 500
const PAUSE_MS = 3

/** Removes settled mail that nothing open refers to: no open task or parent task, no outcome on its way, no running turn. */
export const makePrune = (store: Store): History["prune"] =>
  Effect.fnUntraced(function* ({ before, dryRun, onProgress }) {
    const { sql, team, read, write } = store
    const isSpent = sql`
      team = ${team} AND state IN ('accepted', 'discarded', 'expired') AND settled_at <= ${before}
      AND NOT EXISTS (SELECT 1 FROM attempts WHERE attempts.id = messages.attempt)
      AND NOT EXISTS (
        SELECT 1 FROM tasks LEFT JOIN messages AS answer ON answer.id = tasks.outcome
        LEFT JOIN tasks AS parent ON parent.id = tasks.parent
        WHERE tasks.id IN (messages.id, messages.about) AND (
          tasks.stage <> 'ended' OR parent.stage <> 'ended' OR answer.state IN ('queued', 'delivering', 'uncertain')
        )
      )`
    if (!dryRun) yield* write(() => sql`DELETE FROM chains WHERE team = ${team} AND updated_at <= ${before}`)
    let total = 0
    for (let after = 0; ;) {
      const seqs = (yield* read(
        sql<{ seq: number }>`SELECT seq FROM messages WHERE seq > ${after} AND ${isSpent} ORDER BY seq LIMIT ${STEP}`,
      )).map(({ seq }) => seq)
      const last = seqs.at(-1)
      if (last === undefined) return total
      after = last
      const remove = Effect.gen(function* () {
        const rows = yield* sql<{ seq: number; id: string }>`
          DELETE FROM messages WHERE ${sql.in("seq", seqs)} AND ${isSpent} RETURNING seq, id`
        yield* sql`DELETE FROM tasks WHERE ${sql.in(
          "id",
          rows.map(({ id }) => id),
        )}`
        yield* forget(
          store,
          rows.map(({ seq }) => seq),
        )
        return rows
      })
      total += (dryRun ? seqs : yield* write(() => remove)).length
      onProgress(total)
      yield* Effect.sleep(PAUSE_MS)
    }
  })

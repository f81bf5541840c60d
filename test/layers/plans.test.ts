import { DatabaseSync } from "node:sqlite"
import { expect, it, vi } from "vitest"
import { play } from "../support/scenario.ts"
import { castConversations, oldMail, SKIP_INDEXING, tour } from "../support/tour.ts"

/** One row, one attempt or task, a partial index of open mail, or one member's mail in one state. */
const NARROW =
  /\((rowid|id|attempt|task_id)=\?|\((recipient|sender)=\? AND state=\?|INDEX (messages_(about|by_mode|by_expiry)|tasks_(under_way|by_deadline))\b|\((parent=|asker=\? AND asked_in=|(team|asker|worker)=\? AND state=)/
/** These walk in order of arrival and stop: at their limit, or at the end of a step of indexing. */
const isBounded = (sql: string, step: string) => /rowid[<>]\?/.test(step) && /LIMIT|search_progress/.test(sql)

/** A migration, or a lookup of nothing. */
const isExempt = (sql: string) => /WHERE 1=0|old\.outcome|SET outcome = CASE/.test(sql)

it("reaches mail and tasks only through narrow index ranges, whatever the operation", async () => {
  const prepare = vi.spyOn(DatabaseSync.prototype, "prepare")
  await play({}, function* (cast) {
    const conversations = yield* castConversations(cast)
    const database = prepare.mock.contexts.at(-1) as DatabaseSync
    database.exec(`${oldMail(500)}; ${SKIP_INDEXING}`)
    yield* tour(cast, conversations)

    const statements = new Set(
      prepare.mock.calls
        .map(([sql]) => sql)
        .filter((sql) => /(FROM|JOIN|UPDATE) (messages|tasks)/.test(sql) && !isExempt(sql)),
    )
    prepare.mockRestore()
    const wide = [...statements].flatMap((sql) =>
      (database.prepare(`EXPLAIN QUERY PLAN ${sql}`).all() as { detail: string }[])
        .filter(
          ({ detail }) =>
            /^(SCAN|SEARCH) (messages|tasks) /.test(`${detail} `) && !NARROW.test(detail) && !isBounded(sql, detail),
        )
        .map(({ detail }) => `${detail}: ${sql.replace(/\s+/g, " ")}`),
    )
    expect(statements.size).toBeGreaterThan(30)
    expect(wide).toEqual([])
  })
})

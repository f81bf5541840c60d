import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { Settings } from "../../src/index.ts"
import { query } from "../support/hosts/postgres.ts"
import { until } from "../support/hosts/wait.ts"
import { play } from "../support/scenario.ts"
import { castConversations, oldMail, SKIP_INDEXING, tour } from "../support/tour.ts"

/** PostgreSQL settles on a statement's plan at its sixth run. */
const TOURS = 7
/** On a slow machine, the relay would begin to index the old mail before it is marked as done. */
const STOP_INDEXING = "UPDATE search_progress SET seq = 1000000000"

it.each([false, true])(
  "reads less in all its tours than one scan of the mail would (analyzed: %s)",
  async (analyze) => {
    let url = ""
    const run = (text: string) => query(url, text)
    await play({}, function* (cast) {
      url = `${(yield* Settings).journalUrl}?options=-c%20search_path%3Dagent_relay`
      const conversations = yield* castConversations(cast)
      // Plans that were made for an empty table are still in use when it has grown.
      for (let round = 0; round < TOURS; round++) yield* tour(cast, conversations)
      for (const text of [STOP_INDEXING, oldMail(1000), SKIP_INDEXING, ...(analyze ? ["ANALYZE"] : [])])
        yield* Effect.promise(() => run(text))
      for (let round = 0; round < TOURS; round++) yield* tour(cast, conversations)
    })
    // A connection reports its counts as it ends.
    const others = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    await until("the relay's connections to end", async () => (await run(others)).length === 0)
    const [{ read, stored }] = await run(`
    SELECT (seq_tup_read + (SELECT SUM(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'messages'))::int AS read,
      n_tup_ins::int AS stored
    FROM pg_stat_user_tables WHERE relname = 'messages'`)
    expect(stored).toBeGreaterThan(100_000)
    expect(read).toBeLessThan(stored as number)
  },
)

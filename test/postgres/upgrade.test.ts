import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import { it } from "vitest"
import { clientOptions, SCHEMA } from "../../src/layers/journal/pgConnection.ts"
import { expectTasksToCarryOver, importOldExport, writeOldJournal } from "../support/format2.ts"
import { newJournalUrl } from "../support/journalUrl.ts"

it("opens a journal of format 2 whole, with its open tasks and running turns", async () => {
  const journalUrl = await newJournalUrl()
  const connect = Effect.tap(
    PgClient.make(clientOptions(new URL(journalUrl))),
    (sql) => sql`CREATE SCHEMA ${sql(SCHEMA)}`,
  )
  await expectTasksToCarryOver((_, text) => writeOldJournal(connect, text, { machine: "laptop" }), { journalUrl })
})

it("imports an export of format 2 whole", async () => {
  const journalUrl = await newJournalUrl()
  await expectTasksToCarryOver((home, text) => importOldExport(home, text, { journalUrl }), { journalUrl })
})

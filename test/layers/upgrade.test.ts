import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import { join } from "node:path"
import { expect, it } from "vitest"
import { scratchDir, serve } from "../support/cleanup.ts"
import { cli } from "../support/cli.ts"
import { expectTasksToCarryOver, FORMAT_2_EXPORT, importOldExport, writeOldJournal } from "../support/format2.ts"

const journalIn = (home: string) => SqliteClient.make({ filename: join(home, "journal.sqlite") })

it("opens a journal of format 2 whole, with its open tasks and running turns", () =>
  expectTasksToCarryOver((home, text) => writeOldJournal(journalIn(home), text)))

it("imports an export of format 2 whole", () => expectTasksToCarryOver(importOldExport))

it("carries tasks through an export of its own", () =>
  expectTasksToCarryOver(async (home, text) => {
    const first = scratchDir()
    await importOldExport(first, text)
    await importOldExport(home, (await cli(["export", "--home", first])).stdout)
  }))

it("opens a journal of format 1", async () => {
  const home = scratchDir()
  await writeOldJournal(journalIn(home), FORMAT_2_EXPORT, { format: 1 })
  expect((await (await serve({ home })).bob("inbox")).messages).toMatchObject([{ body: "queued" }, { body: "plain" }])
})

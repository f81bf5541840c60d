import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** An empty database on the server of `npm run test:postgres`. */
export async function newJournalUrl(): Promise<string> {
  const server = process.env.RELAY_TEST_POSTGRES
  if (server === undefined) throw new Error("This test needs PostgreSQL. Run it with `npm run test:postgres`.")
  return (await import("./hosts/postgres.ts")).newDatabase(server)
}

/** The configuration of a test relay on an empty database. */
export async function onPostgres() {
  const home = mkdtempSync(join(tmpdir(), "relay-test-"))
  return { config: { home, journalUrl: await newJournalUrl() }, remove: () => rmSync(home, { recursive: true }) }
}

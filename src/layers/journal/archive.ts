import * as Effect from "effect/Effect"
import { isSqlError } from "effect/sql/SqlError"
import { Settings } from "../../services/Config.ts"
import type { JournalError } from "../../services/Errors.ts"
import { Database } from "./Database.ts"
import { bodyText } from "./rows.ts"

export const ARCHIVE_FORMAT = 2
const PAGE = 100

/** One line of an export: a row of a table, under its column names. A body is text. */
export type ArchiveRecord = Readonly<Record<string, unknown>>

/** In an export, the machine that wrote it has no name, so that its members become those of the one that imports. */
export const moveMachine = (type: string, row: ArchiveRecord, from: string, to: string): Record<string, unknown> => {
  const moved = { ...row }
  const column = type === "machine" ? "name" : "machine"
  if (moved[column] === from) moved[column] = to
  for (const workspace of ["from_workspace", "to_workspace"]) {
    const value = moved[workspace]
    if (typeof value === "string" && value.startsWith(`${from}:`)) moved[workspace] = to + value.slice(from.length)
  }
  return moved
}

/** Gives `write` all that the team has stored, as of one moment, a page at a time. Running hosts are not held up. */
export const exportTeam = Effect.fnUntraced(function* <E>(
  write: (records: ReadonlyArray<ArchiveRecord>) => Effect.Effect<void, E>,
): Effect.fn.Return<void, E | JournalError, Database | Settings> {
  const { sql, snapshot, explain } = yield* Database
  const { teamId, machine } = yield* Settings
  let records = 0
  const emit = (type: string, rows: ReadonlyArray<ArchiveRecord>): Effect.Effect<void, E> => {
    records += rows.length
    return write(
      rows.map(({ team: _, ...row }) => ({
        type,
        ...moveMachine(type, row, machine, ""),
        ...(row["body"] instanceof Uint8Array && { body: bodyText(row["body"]) }),
      })),
    )
  }

  yield* snapshot(
    Effect.gen(function* () {
      const [{ key: team = 0, ...settings } = {}] = yield* sql<{
        key?: number
      }>`SELECT key, id, paused FROM teams WHERE id = ${teamId}`
      yield* emit("team", [{ format: ARCHIVE_FORMAT, ...settings }])
      yield* emit("machine", yield* sql`SELECT name, codex_member FROM machines WHERE team = ${team}`)
      yield* emit("member", yield* sql`SELECT * FROM members WHERE team = ${team} ORDER BY key`)
      yield* emit(
        "contact",
        yield* sql`SELECT contacts.* FROM contacts JOIN members ON key = sender WHERE team = ${team}`,
      )
      yield* emit("consent", yield* sql`SELECT * FROM consents WHERE team = ${team}`)
      yield* emit("creation", yield* sql`SELECT * FROM creations WHERE team = ${team} AND member IS NOT NULL`)
      yield* emit("attempt", yield* sql`SELECT * FROM attempts WHERE team = ${team}`)
      yield* emit("chain", yield* sql`SELECT * FROM chains WHERE team = ${team}`)
      yield* emit("cause", yield* sql`SELECT * FROM causes WHERE team = ${team}`)
      for (const [type, table] of [
        ["approval", "approvals"],
        ["message", "messages"],
        ["task", "tasks"],
      ] as const) {
        for (let after: number | undefined = 0; after !== undefined;) {
          const page: ReadonlyArray<{ seq: number }> = yield* sql<{ seq: number }>`
            SELECT * FROM ${sql(table)} WHERE seq > ${after} AND team = ${team} ORDER BY seq LIMIT ${PAGE}`
          yield* emit(type, page)
          after = page.at(-1)?.seq
        }
      }
      // Its absence shows that a file was cut short.
      yield* emit("end", [{ records }])
    }),
  ).pipe(
    Effect.catchIf(isSqlError, (error) => Effect.fail(explain(error))),
    Effect.withTracerEnabled(false),
  )
})

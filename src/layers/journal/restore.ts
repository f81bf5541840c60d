import { isArrayNonEmpty } from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import * as Stream from "effect/Stream"
import { Settings } from "../../services/Config.ts"
import { type JournalError, refuse, type RelayError } from "../../services/Errors.ts"
import { Host } from "../../services/Host.ts"
import { hostsElsewhere, world, type WorldServices } from "../../programs/presence.ts"
import { ARCHIVE_FORMAT, moveMachine } from "./archive.ts"
import { Database } from "./Database.ts"
import { tasksFromFormat2 } from "./taskTables.ts"

const ROWS_PER_STATEMENT = 100
const MEMBER_COLUMNS = ["sender", "recipient", "member", "asker", "worker"]
const TYPES = [
  "team",
  "machine",
  "member",
  "contact",
  "consent",
  "creation",
  "attempt",
  "chain",
  "cause",
  "approval",
  "message",
  "task",
  "end",
]

const decodeLine = Schema.decodeUnknownEffect(
  Schema.fromJsonString(Schema.Record(Schema.String, Schema.Union([Schema.String, Schema.Int, Schema.Null]))),
)

/** The first export format, of journal format 2, keeps a task's outcome in its message. */
const FIRST_FORMAT = 1

const fromFirstFormat = (type: string, row: Record<string, unknown>): Record<string, unknown> => {
  const { task: _, cancelled: __, outcome: ___, answers = null, ...rest } = row
  if (type === "message") return { ...rest, about: answers, role: answers === null ? null : "outcome" }
  return type === "attempt" ? rest : row
}

const notAnExport = (problem: string): RelayError =>
  refuse("invalid_input", `${problem}, so nothing was imported. Give a file as \`agent-relay export\` wrote it.`)

/** Fills a team that has no mail from the lines of an export, in one transaction. Gives the number of messages. */
export const importTeam = Effect.fnUntraced(function* <E>(
  lines: Stream.Stream<string, E>,
  onProgress: (records: number) => void,
): Effect.fn.Return<number, E | RelayError | JournalError, Database | WorldServices> {
  const { sql, begin, explain } = yield* Database
  const { teamId, machine } = yield* Settings

  const clear = Effect.gen(function* () {
    if ((yield* Host).live().length + hostsElsewhere(yield* world).length > 0)
      return yield* refuse("conflict", `A relay is running on the team ${teamId}. Stop every one, then import.`)
    const [{ key: team = 0, revision = 0 } = {}] = yield* sql<{ key?: number; revision?: number }>`
      UPDATE teams SET revision = revision + 1 WHERE id = ${teamId} RETURNING key, revision`
    const kept = yield* sql`
      SELECT 1 FROM tallies WHERE team = ${team} AND received > 0
      UNION SELECT 1 FROM members WHERE team = ${team} AND origin = 'operator' AND gone IS NULL`
    if (kept.length > 0) {
      const message = `The team ${teamId} already has mail or added members here, so nothing was imported. Use another teamId, home or database.`
      return yield* refuse("conflict", message)
    }
    // What is left was made by starting a relay, and the next start makes it again.
    yield* sql`DELETE FROM contacts WHERE sender IN (SELECT key FROM members WHERE team = ${team})`
    for (const table of [
      "members",
      "machines",
      "hosts",
      "consents",
      "creations",
      "attempts",
      "approvals",
      "chains",
      "causes",
    ])
      yield* sql`DELETE FROM ${sql(table)} WHERE team = ${team}`
    return { team, revision }
  })

  const fill = Effect.gen(function* () {
    yield* begin
    const { team, revision } = yield* clear
    /** Keys are numbered across the teams of a database, so members get new ones. */
    const keys = new Map<unknown, number | undefined>()
    let batch: { readonly type: string; readonly rows: Array<Record<string, unknown>> } = { type: "", rows: [] }
    let records = 0
    let messages = 0
    let isWhole = false
    let isFirstFormat = false

    const flush = Effect.suspend((): Effect.Effect<unknown, SqlError> => {
      const rows = batch.rows.splice(0)
      onProgress(records)
      return isArrayNonEmpty(rows) ? sql`INSERT INTO ${sql(`${batch.type}s`)} ${sql.insert(rows)}` : Effect.void
    })

    const add = Effect.fnUntraced(function* (line: string) {
      const bad = (): RelayError => notAnExport(`Record ${records + 1} is not valid`)
      const { type, key, seq: _, ...stored } = yield* Effect.mapError(decodeLine(line), bad)
      if (typeof type !== "string" || !TYPES.includes(type) || isWhole || (type === "team") !== (records === 0))
        return yield* bad()
      if (type !== batch.type || batch.rows.length === ROWS_PER_STATEMENT) yield* flush
      if (type !== batch.type) batch = { type, rows: [] }
      const moved = moveMachine(type, stored, "", machine)
      const row = isFirstFormat ? fromFirstFormat(type, moved) : moved
      if (isFirstFormat && type === "message" && row["kind"] === "task")
        yield* sql`INSERT INTO old_outcomes (id, outcome) VALUES (${row["id"]}, ${stored["outcome"] ?? null})`
      if (type === "end") return void (isWhole = row["records"] === records)
      for (const column of MEMBER_COLUMNS.filter((name) => name in row)) {
        if (!keys.has(row[column])) return yield* bad()
        row[column] = keys.get(row[column])
      }
      if (type === "team") {
        isFirstFormat = row["format"] === FIRST_FORMAT
        if (isFirstFormat)
          yield* sql`CREATE TEMPORARY TABLE old_outcomes (id TEXT PRIMARY KEY, outcome TEXT)`.unprepared
        else if (row["format"] !== ARCHIVE_FORMAT)
          return yield* refuse(
            "invalid_input",
            "The export has a format that this release does not know. Upgrade Agent Relay.",
          )
        yield* sql`UPDATE teams SET paused = ${row["paused"]} WHERE key = ${team}`
      } else if (type === "member") {
        const [added] = yield* sql<{ key: number }>`
          INSERT INTO members ${sql.insert({ ...row, team, revision, holder: null })} RETURNING key`
        keys.set(key, added?.key)
      } else {
        if (type === "message") {
          if (typeof row["body"] !== "string") return yield* bad()
          row["body"] = Buffer.from(row["body"])
          messages++
        }
        batch.rows.push(type === "contact" ? row : { ...row, team })
      }
      records++
    })

    yield* Stream.runForEach(
      Stream.filter(lines, (line) => line.trim() !== ""),
      add,
    )
    if (!isWhole) return yield* notAnExport("The file is incomplete")
    for (const text of isFirstFormat ? [tasksFromFormat2("old_outcomes"), "DROP TABLE old_outcomes"] : [])
      yield* sql.unsafe(text).unprepared
    // The hosts that asked these questions are no part of an export.
    yield* sql`UPDATE approvals SET state = 'closed' WHERE team = ${team} AND state = 'pending'`
    return messages
  })

  return yield* sql.withTransaction(fill).pipe(
    Effect.catchIf(isSqlError, (error): Effect.Effect<never, RelayError | JournalError> => {
      if (error.reason._tag !== "UniqueViolation") return Effect.fail(explain(error))
      const message =
        "Part of the export is already in this journal, so nothing was imported. Import on the machine that exported, into another database."
      return Effect.fail(refuse("conflict", message))
    }),
    Effect.withTracerEnabled(false),
  )
})

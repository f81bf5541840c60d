import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import * as SqlClient from "effect/sql/SqlClient"
import { existsSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Settings } from "../../services/Config.ts"
import { JournalError, messageOf, SetupError } from "../../services/Errors.ts"
import { JOURNAL_FILE } from "../home.ts"
import { Database } from "./Database.ts"
import { openDoorbell } from "./doorbell.ts"
import { FORMAT, migrate, MIGRATIONS_TABLE, storedFormat, tooNew } from "./migrations.ts"

const CHECK_UP_TO_BYTES = 8 * 1024 * 1024

/** A visitor is a command that opens the journal for a moment. */
export type Role = "host" | "visitor"

const BUSY = 5
const remedyByCode: Readonly<Record<number, string>> = {
  [BUSY]: "Another process is holding it locked; if one that uses it is suspended, resume or end that process.",
  8: "Make the file and its directory writable.",
  10: "Check that its disk is healthy, writable and not full.",
  13: "Free some space on its disk; the relay then recovers by itself.",
  14: "Check that its directory exists and is writable.",
}
const isDamage = (code: number | undefined): boolean => code === 11 || code === 26

/** The driver's own error lies at the end of a chain of causes. */
const driverError = (failure: unknown): { readonly code: number | undefined; readonly message: string } => {
  if (Predicate.hasProperty(failure, "errcode"))
    return { code: Number(failure.errcode) & 0xff, message: messageOf(failure) }
  if (Predicate.hasProperty(failure, "cause") && failure.cause) return driverError(failure.cause)
  return { code: undefined, message: messageOf(failure) }
}

const damaged = (file: string, detail: string): string =>
  `The journal ${file} is damaged (${detail}), and the relay will not write to it. Stop every relay that uses it, move it and its -wal and -shm files aside, then restore a backup or start again with an empty journal. \`sqlite3 FILE .recover\` may save its mail.`

const explain = (file: string, failure: unknown): JournalError => {
  const { code, message } = driverError(failure)
  const remedy = remedyByCode[code ?? 0] ?? "Try again; relay.log has more."
  return new JournalError({
    message: isDamage(code) ? damaged(file, message) : `The journal ${file} cannot be used now (${message}). ${remedy}`,
  })
}

const connect = (filename: string, readonly: boolean): Effect.Effect<SqlClient.SqlClient, unknown, Scope.Scope> =>
  // SQLite runs on the host's event loop, so a contended lock is retried asynchronously instead of awaited.
  SqliteClient.make({ filename, readonly, busyTimeout: "2 millis" }).pipe(Effect.provide(Reactivity.layer))

/** Reads the format without the means to write, so that a file which is refused stays as it was. */
const readFormat = Effect.fnUntraced(function* (file: string, role: Role) {
  const sql = yield* connect(file, true)
  const tables = yield* sql<{ name: string }>`SELECT name FROM sqlite_schema WHERE type = 'table'`
  if (tables.length === 0) return 0
  if (!tables.some(({ name }) => name === MIGRATIONS_TABLE)) {
    return yield* new SetupError({
      message: `${file} is not an Agent Relay journal. Move it aside, or set another home.`,
    })
  }
  const format = yield* storedFormat(sql)
  if (format > FORMAT) return yield* tooNew(file, format)
  // Checking more would slow every start and every command. Other damage is found when its page is read.
  if (role === "visitor" || statSync(file).size > CHECK_UP_TO_BYTES) return format
  const [check] = yield* sql<{ quick_check: string }>`PRAGMA quick_check(1)`
  if (check === undefined || check.quick_check === "ok") return format
  return yield* new SetupError({ message: damaged(file, check.quick_check.replace(/\s+/g, " ")) })
}, Effect.scoped)

/** Opens and migrates a journal file, or `:memory:`. */
export const open = (
  file: string,
  role: Role = "host",
): Effect.Effect<SqlClient.SqlClient, SetupError | JournalError, Scope.Scope> =>
  Effect.gen(function* () {
    const format = existsSync(file) ? yield* readFormat(file, role) : 0
    // SQLite would make it readable by all, and gives its -wal and -shm files the same mode.
    if (format === 0 && file !== ":memory:")
      yield* Effect.try(() => writeFileSync(file, "", { flag: "a", mode: 0o600 }))
    const sql = yield* connect(file, false)
    yield* sql`PRAGMA synchronous = FULL`
    yield* sql`PRAGMA fullfsync = ON`
    yield* sql`PRAGMA temp_store = MEMORY`
    // Index pages are written again and again, so a longer log means fewer writes to the main file.
    yield* sql`PRAGMA wal_autocheckpoint = 4000`
    yield* sql`PRAGMA journal_size_limit = 33554432`
    if (format < FORMAT) yield* migrate(sql)
    return sql
  }).pipe(
    Effect.catchDefect(Effect.fail),
    Effect.retry({ while: (failure) => driverError(failure).code === BUSY, schedule: Schedule.spaced(10), times: 500 }),
    Effect.mapError((failure) => {
      if (failure instanceof SetupError) return failure
      const { code, message } = driverError(failure)
      return isDamage(code) ? new SetupError({ message: damaged(file, message) }) : explain(file, failure)
    }),
    Effect.withTracerEnabled(false),
  )

/** The hosts that run now are no part of the copy: a relay that starts on it must not wait for them. */
const copyTo = (sql: SqlClient.SqlClient, file: string): Effect.Effect<void, unknown> =>
  Effect.gen(function* () {
    yield* sql`VACUUM INTO ${file}`.unprepared
    const copy = yield* connect(file, false)
    yield* copy`DELETE FROM hosts`
    yield* copy`DELETE FROM waits`
    yield* copy`UPDATE members SET holder = NULL`
    yield* copy`UPDATE approvals SET state = 'closed' WHERE state = 'pending'`
  }).pipe(Effect.scoped)

/** What every SQLite journal has, in a file or in memory. */
export const sqliteDialect = (
  sql: SqlClient.SqlClient,
): Pick<Database["Service"], "sql" | "snapshot" | "begin" | "skewMs"> => ({
  sql,
  begin: Effect.void,
  skewMs: () => 0,
  snapshot: (reads) => Effect.provideService(sql.withTransaction(reads), SqlClient.BeginTransaction, "BEGIN DEFERRED"),
})

export const layer = (role: Role): Layer.Layer<Database, SetupError | JournalError, Settings> =>
  Layer.effect(
    Database,
    Effect.gen(function* () {
      const { home } = yield* Settings
      const file = join(home, JOURNAL_FILE)
      const sql = yield* open(file, role)
      let damage: JournalError | undefined
      return Database.of({
        ...sqliteDialect(sql),
        backup: (target) => Effect.mapError(copyTo(sql, target), (failure) => explain(file, failure)),
        ...(yield* openDoorbell(join(home, "journal.signal"), sql)),
        damage: () => damage,
        explain: (failure) => {
          const error = explain(file, failure)
          if (isDamage(driverError(failure).code)) damage = error
          return error
        },
      })
    }),
  )

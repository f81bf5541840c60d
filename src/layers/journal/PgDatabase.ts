import * as PgClient from "@effect/sql-pg/PgClient"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as SqlClient from "effect/sql/SqlClient"
import { isSqlError } from "effect/sql/SqlError"
import { Settings } from "../../services/Config.ts"
import { JournalError, messageOf, SetupError } from "../../services/Errors.ts"
import { Database } from "./Database.ts"
import { FORMAT, migrate, MIGRATIONS_TABLE, storedFormat, tooNew } from "./migrations.ts"
import { clientOptions, describeUrl, SCHEMA } from "./pgConnection.ts"
import { openSignal } from "./pgSignal.ts"

/** The key of the advisory lock that every writing transaction holds: "relay" in ASCII. */
const WRITE_LOCK = 0x72_65_6c_61_79
const NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now"

const rootCause = (failure: unknown): unknown =>
  Predicate.hasProperty(failure, "cause") && failure.cause ? rootCause(failure.cause) : failure

/** Waiting does not cure a wrong password, a missing database or a certificate that is not trusted. */
const isMisconfigured = (failure: unknown): boolean => {
  const cause = rootCause(failure)
  if (Predicate.hasProperty(cause, "code") && /^3D000$|CERT|SIGNATURE/.test(String(cause.code))) return true
  return isSqlError(failure) && ["AuthenticationError", "AuthorizationError"].includes(failure.reason._tag)
}

export const layer = (journalUrl: string): Layer.Layer<Database, SetupError | JournalError, Settings> => {
  const url = new URL(journalUrl)
  const problem = (failure: unknown): string =>
    `The journal ${describeUrl(url)} cannot be used now (${messageOf(rootCause(failure))}).`
  const misconfigured = (failure: unknown): SetupError =>
    new SetupError({ message: `${problem(failure)} Check journalUrl.` })
  const explain = (failure: unknown): JournalError =>
    new JournalError({
      message: `${problem(failure)} The relay resumes by itself when PostgreSQL answers. Try again with the same requestId.`,
    })

  const open = Effect.gen(function* () {
    const { teamId } = yield* Settings
    const clock = yield* Clock.Clock
    // This only reads the options. The first statement connects.
    const sql = yield* Effect.try(() => clientOptions(url)).pipe(
      Effect.flatMap(PgClient.make),
      Effect.mapError(misconfigured),
    )
    let skewMs = 0
    const readClock = (from: string): Database["Service"]["begin"] =>
      Effect.map(sql.unsafe<{ now: number }>(`SELECT ${NOW} ${from}`), ([row]) => {
        if (row) skewMs = row.now - clock.currentTimeMillisUnsafe()
      })
    const begin = readClock(`FROM pg_advisory_xact_lock(${WRITE_LOCK})`)

    const lookForFormat = Effect.gen(function* () {
      const [found] = yield* sql<{ schema: boolean; table: boolean }>`
        SELECT to_regnamespace(${SCHEMA}) IS NOT NULL AS schema, to_regclass(${MIGRATIONS_TABLE}) IS NOT NULL AS table`
      const format = found?.table ? yield* storedFormat(sql) : 0
      return format > FORMAT ? yield* tooNew(describeUrl(url), format) : { format, hasSchema: !!found?.schema }
    })
    // Hosts that start together take turns, and the later ones find nothing to do.
    const upgrade = Effect.gen(function* () {
      yield* begin
      const { format, hasSchema } = yield* lookForFormat
      if (!hasSchema) yield* sql`CREATE SCHEMA ${sql(SCHEMA)}`
      if (format < FORMAT) yield* migrate(sql)
    })
    if ((yield* lookForFormat).format < FORMAT) yield* sql.withTransaction(upgrade)
    yield* readClock("")

    return Database.of({
      sql,
      begin,
      explain,
      skewMs: () => skewMs,
      snapshot: (reads) =>
        Effect.provideService(
          sql.withTransaction(Effect.andThen(sql`SET LOCAL idle_in_transaction_session_timeout = 0`, reads)),
          SqlClient.BeginTransaction,
          "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        ),
      damage: () => undefined,
      ...(yield* openSignal(sql, teamId)),
    })
  })

  return Layer.effect(
    Database,
    open.pipe(
      Effect.catchDefect(Effect.fail),
      Effect.mapError((failure) => {
        if (failure instanceof SetupError) return failure
        return isMisconfigured(failure) ? misconfigured(failure) : explain(failure)
      }),
      Effect.provide(Reactivity.layer),
      Effect.withTracerEnabled(false),
    ),
  )
}

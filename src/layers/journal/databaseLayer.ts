import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Settings } from "../../services/Config.ts"
import type { JournalError, SetupError } from "../../services/Errors.ts"
import type { Database } from "./Database.ts"
import * as SqliteDatabase from "./SqliteDatabase.ts"

/** The database that the settings name. PostgreSQL's client is loaded only for those who use it. */
export const databaseLayer = (role: SqliteDatabase.Role): Layer.Layer<Database, SetupError | JournalError, Settings> =>
  Layer.unwrap(
    Effect.gen(function* () {
      const { journalUrl } = yield* Settings
      if (journalUrl === undefined) return SqliteDatabase.layer(role)
      const PgDatabase = yield* Effect.promise(() => import("./PgDatabase.ts"))
      return PgDatabase.layer(journalUrl)
    }),
  )

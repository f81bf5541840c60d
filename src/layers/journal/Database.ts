import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as SqlClient from "effect/sql/SqlClient"
import type { JournalError } from "../../services/Errors.ts"

/** A migrated database. The journal's logic needs nothing else that is particular to a dialect. */
export class Database extends Context.Service<
  Database,
  {
    readonly sql: SqlClient.SqlClient
    /** Tells other processes that something was committed. A lost signal only delays them. */
    readonly ring: () => void
    readonly onRing: (listener: () => void) => Effect.Effect<void, never, Scope.Scope>
    /** Turns a driver's failure into the cause and the remedy. */
    readonly explain: (failure: unknown) => JournalError
    /** Set once the database has shown itself damaged. Nothing is written to it after that. */
    readonly damage: () => JournalError | undefined
  }
>()("agent-relay/Database") {}

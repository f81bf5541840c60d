import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as SqlClient from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import type { JournalError } from "../../services/Errors.ts"
import type { Change } from "../../services/Journal.ts"

/** A migrated database. The journal's logic needs nothing else that is particular to a dialect. */
export class Database extends Context.Service<
  Database,
  {
    readonly sql: SqlClient.SqlClient
    /** Starts every transaction that writes, and waits until no other does: `seq` order is then commit order. */
    readonly begin: Effect.Effect<void, SqlError>
    /** How far the database's clock is ahead of this machine's. */
    readonly skewMs: () => number
    /** Runs reads against one state of the database, without holding up any writer. */
    readonly snapshot: <A, E>(reads: Effect.Effect<A, E>) => Effect.Effect<A, E | SqlError>
    /** Copies a database that is a file into an empty one. */
    readonly backup?: (file: string) => Effect.Effect<void, JournalError>
    /** Tells other processes that something was committed. A lost signal only delays them. */
    readonly ring: (change: Change, hosts: number) => void
    /** A signal that cannot say what changed gives `undefined`. */
    readonly onRing: (listener: (change: Change | undefined) => void) => Effect.Effect<void, never, Scope.Scope>
    /** Turns a driver's failure into the cause and the remedy. */
    readonly explain: (failure: unknown) => JournalError
    /** Set once the database has shown itself damaged. Nothing is written to it after that. */
    readonly damage: () => JournalError | undefined
  }
>()("agent-relay/Database") {}

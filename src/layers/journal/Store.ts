import type * as Effect from "effect/Effect"
import type * as SqlClient from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import type { Settings } from "../../services/Config.ts"
import type { Mail, Stored } from "../../services/Mailboxes.ts"
import type { Roster } from "../../services/Roster.ts"
import type { Writer } from "./writer.ts"

/** What each part of the journal is built from. */
export interface Store extends Writer {
  readonly sql: SqlClient.SqlClient
  readonly team: number
  readonly settings: Settings["Service"]
  readonly roster: Roster
  /** Retries a write in the background until it is committed, or the journal closes. */
  readonly insist: (write: Stored<void>) => Effect.Effect<void>
  /** Makes sure that the roster knows everyone whom the mail names: another host may just have added them. */
  readonly named: (mail: Mail) => Stored<Mail>
  readonly read: <A>(query: Effect.Effect<A, SqlError>) => Stored<A>
}

import type * as SqlClient from "effect/sql/SqlClient"
import type { Fragment } from "effect/sql/Statement"
import type { Gate, Settlement } from "../../services/Journal.ts"

/** Queued mail that may be taken. Every hold is derived here, so lifting one rewrites no message. */
export const passing = (sql: SqlClient.SqlClient, gate: Gate, now: number): Fragment => sql`
  recipient = ${gate.recipient} AND state = 'queued' AND trust >= ${gate.trust}
  AND (expires_at IS NULL OR expires_at > ${now})
  ${gate.chain ? sql`AND hop <= ${gate.chain.hop} AND chatter <= ${gate.chain.chatter}` : sql.literal("")}`

/** The assignments that put a message in the settlement's state. */
export const settling = (sql: SqlClient.SqlClient, { state, by, reason }: Settlement, now: number): Fragment =>
  state === "queued"
    ? sql`state = 'queued', attempt = NULL, delivered_by = NULL, settled_at = NULL, settled_by = NULL, reason = NULL`
    : sql`state = ${state}, settled_at = ${now}, settled_by = ${by ?? null}, reason = ${reason ?? null},
          delivered_by = ${state === "accepted" ? "push" : null}`

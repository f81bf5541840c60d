import type * as SqlClient from "effect/sql/SqlClient"
import type { Fragment } from "effect/sql/Statement"
import type { Gate, Settlement } from "../../services/Journal.ts"
import { CANCELLED } from "../../services/Message.ts"
import { storable } from "./rows.ts"

/** Queued mail that may be taken. Every hold is derived here, so lifting one rewrites no message. */
export const passing = (sql: SqlClient.SqlClient, gate: Gate, now: number, answering?: string): Fragment => sql`
  recipient = ${gate.recipient} AND state = 'queued' AND trust >= ${gate.trust}
  AND (expires_at IS NULL OR expires_at > ${now})
  AND ${
    answering === undefined
      ? sql`(answers IS NULL OR NOT EXISTS (SELECT 1 FROM waits WHERE asker = recipient AND task = answers AND until > ${now}))`
      : sql`id = (SELECT outcome FROM messages WHERE id = ${answering})`
  }
  ${gate.chain ? sql`AND hop <= ${gate.chain.hop} AND chatter <= ${gate.chain.chatter}` : sql.literal("")}`

/** The assignments that put a message in the settlement's state. A cancelled task never returns to its queue. */
export const settling = (sql: SqlClient.SqlClient, { state, by, reason }: Settlement, now: number): Fragment =>
  state === "queued"
    ? sql`state = CASE WHEN outcome = ${CANCELLED} THEN 'discarded' ELSE 'queued' END,
          attempt = NULL, delivered_by = NULL, settled_at = ${now}, settled_by = NULL, reason = NULL`
    : sql`state = ${state}, settled_at = ${now}, settled_by = ${by ?? null}, reason = ${storable(reason ?? null)},
          delivered_by = ${state === "accepted" ? "push" : null}`

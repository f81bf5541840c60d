import type * as SqlClient from "effect/sql/SqlClient"
import { type Fragment, fragment, literal } from "effect/sql/Statement"
import type { Gate, Settlement } from "../../services/Mailboxes.ts"
import { storable } from "./rows.ts"

const text = (sql: string): Fragment => fragment([literal(sql)])

/** Queued mail that may be taken. Every hold is derived here, so lifting one rewrites no message. */
export const passing = (sql: SqlClient.SqlClient, gate: Gate, now: number): Fragment => sql`
  recipient = ${gate.recipient} AND state = 'queued' AND trust >= ${gate.trust}
  AND (expires_at IS NULL OR expires_at > ${now})
  AND (role IS NULL OR NOT EXISTS (SELECT 1 FROM waits WHERE asker = recipient AND task = about AND until > ${now}))
  ${gate.chain ? sql`AND hop <= ${gate.chain.hop} AND chatter <= ${gate.chain.chatter}` : sql.literal("")}`

/** Written exactly as in its partial index. */
export const isUnderWay: Fragment = text("stage <> 'queued' AND stage <> 'ended'")

/**
 * The recipient's task that a message is, or bears on: the one that it is about, or that one's parent.
 * It is derived, because a parent can be learnt late and can end early.
 */
export const ownerTask: Fragment = text(`
  CASE WHEN messages.kind = 'task' THEN messages.id WHEN about IS NULL OR mode = 'quiet' THEN NULL ELSE (
    SELECT owning.id FROM tasks AS subject JOIN tasks AS owning
    ON owning.id = CASE WHEN subject.worker = recipient THEN subject.id ELSE subject.parent END
    WHERE subject.id = about AND sender IN (subject.asker, subject.worker) AND owning.worker = recipient
    AND owning.kind = 'task' AND owning.stage NOT IN ('queued', 'ended')
  ) END`)

/** The assignments that put a message in the settlement's state. A task that has ended never returns to its queue. */
export const settling = (sql: SqlClient.SqlClient, { state, by, reason }: Settlement, now: number): Fragment =>
  state === "queued"
    ? sql`state = CASE WHEN kind = 'task' AND EXISTS (
            SELECT 1 FROM tasks WHERE tasks.id = messages.id AND stage IN ('stopping', 'ended')
          ) THEN 'discarded' ELSE 'queued' END,
          attempt = NULL, delivered_by = NULL, settled_at = ${now}, settled_by = NULL, reason = NULL`
    : sql`state = ${state}, settled_at = ${now}, settled_by = ${by ?? null}, reason = ${storable(reason ?? null)},
          delivered_by = ${state === "accepted" ? "push" : null}`

import * as Effect from "effect/Effect"
import type { ApprovalRecord } from "../../services/Approval.ts"
import type { Approvals } from "../../services/Journal.ts"
import type { Gate } from "../../services/Mailboxes.ts"
import { type MemberKey, workspaceOf } from "../../services/Member.ts"
import { Trust } from "../../services/Message.ts"
import { restartChains } from "./chains.ts"
import { settling } from "./conditions.ts"
import { insertRows } from "./insert.ts"
import { headerColumns, mailFrom, readerOf, toColumns } from "./rows.ts"
import type { Store } from "./Store.ts"
import { afterSettling } from "./taskWriter.ts"
import type { Work } from "./writer.ts"

const approvals = readerOf<Row>([
  "id",
  "kind",
  "state",
  "member",
  "sender",
  "host",
  "cwd",
  "createdAt",
  "expiresAt",
  "decidedBy",
  "decidedAt",
  "answers",
  "questions",
  "detail",
])

/** These are stored as JSON, which also keeps a NUL in a command from cutting what a person is shown. */
type Encoded = "answers" | "questions" | "detail"
type Row = Omit<ApprovalRecord, Encoded> & Readonly<Record<Encoded, string>>

const fromRow = (row: Row): ApprovalRecord => ({
  ...row,
  answers: JSON.parse(row.answers) as ApprovalRecord["answers"],
  questions: JSON.parse(row.questions) as ApprovalRecord["questions"],
  detail: JSON.parse(row.detail) as string,
})

export const makeApprovals = (store: Store): Approvals => {
  const { sql, team, roster, read, write } = store
  const { columns } = approvals

  /** Releases the sender's mail. Unless the recipient holds everything, that settles it for the two workspaces. */
  const consent = ({ member, sender }: ApprovalRecord, gate: Gate): Work<void> =>
    Effect.fnUntraced(function* (transaction) {
      yield* sql`UPDATE messages SET trust = ${Trust.allowed} WHERE recipient = ${member} AND state = 'queued' AND sender = ${sender}`
      transaction.members.add(member)
      if (gate.trust === Trust.allowed) return
      const [from, to] = [workspaceOf(roster.byKey(sender)), workspaceOf(roster.byKey(member))]
      const within = (workspace: string): Array<MemberKey> =>
        roster.members.filter((other) => workspaceOf(other) === workspace).map(({ key }) => key)
      yield* sql`INSERT INTO consents (team, from_workspace, to_workspace) VALUES (${team}, ${from}, ${to}) ON CONFLICT DO NOTHING`
      const released = yield* sql<{ recipient: MemberKey }>`
        UPDATE messages SET trust = ${Trust.ordinary}
        WHERE ${sql.in("recipient", within(to))} AND state = 'queued' AND trust = ${Trust.stranger} AND ${sql.in("sender", within(from))}
        RETURNING recipient`
      for (const { recipient } of released) transaction.members.add(recipient)
    })

  return {
    request: (approval) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const [answers, questions, detail] = [approval.answers, approval.questions, approval.detail].map((value) =>
            JSON.stringify(value),
          )
          const added = yield* sql`
            INSERT INTO approvals ${sql.insert(toColumns({ ...approval, answers, questions, detail, team }))}
            ON CONFLICT (id) DO UPDATE SET state = 'pending', decided_by = NULL, decided_at = NULL WHERE approvals.state = 'closed'
            RETURNING id`
          transaction.requests ||= added.length > 0
        }),
      ),
    get: (id) =>
      Effect.map(
        read(approvals.from(sql`SELECT ${columns} FROM approvals WHERE id = ${id} AND team = ${team}`)),
        ([row]) => row && fromRow(row),
      ),
    list: (which, limit) =>
      Effect.map(
        read(
          approvals.from(sql`
          SELECT ${columns} FROM approvals WHERE team = ${team} ${sql.literal(which === "pending" ? "AND state = 'pending'" : "")}
          ORDER BY seq DESC LIMIT ${limit}`),
        ),
        (rows) => rows.map(fromRow),
      ),
    countPending: Effect.map(
      read(sql<{ total: number }>`SELECT COUNT(*) AS total FROM approvals WHERE team = ${team} AND state = 'pending'`),
      ([row]) => row?.total ?? 0,
    ),
    decide: (id, { state, decidedBy, answers }, { gate, notice } = {}) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const [row] = yield* approvals.from(sql`
            UPDATE approvals
            SET state = ${state}, decided_by = ${decidedBy}, decided_at = ${transaction.now}, answers = ${JSON.stringify(answers)}
            WHERE id = ${id} AND state = 'pending' RETURNING ${columns}`)
          if (row === undefined) return false
          transaction.requests = true
          if (notice !== undefined) yield* insertRows(store, transaction, [notice], "skip")
          if (gate === undefined) return true
          if (state === "allowed" && row.kind === "hops" && gate.chain)
            yield* restartChains(store, gate.chain, row.member, row.sender)(transaction)
          if (state === "allowed" && row.kind === "consent") yield* consent(fromRow(row), gate)(transaction)
          if (state === "declined" && row.kind === "consent") {
            const settlement = {
              state: "discarded",
              by: decidedBy ?? "relay",
              reason: "A person declined it.",
              tell: "A person declined your message, and it was not delivered. Do not send it again.",
            } as const
            const discarded = yield* mailFrom(sql`
              UPDATE messages SET ${settling(sql, settlement, transaction.now)}
              WHERE recipient = ${row.member} AND state = 'queued' AND sender = ${row.sender} AND trust < ${gate.trust}
              RETURNING ${headerColumns}`)
            yield* afterSettling(store, transaction, discarded, settlement)
          }
          return true
        }),
      ),
  }
}

import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Fragment } from "effect/sql/Statement"
import { holdOf } from "../../programs/guards.ts"
import { freshMemory } from "../../programs/tasks/transitions.ts"
import type { TaskEntry } from "../../services/TaskTable.ts"
import type { MemberKey } from "../../services/Member.ts"
import type { MessageRecord } from "../../services/Message.ts"
import { isOpen, type MailInput, type Subtask, type TaskMemory, type TaskRecord } from "../../services/Task.ts"
import { isUnderWay, ownerTask } from "./conditions.ts"
import { mailFrom, messageColumns, previewColumns, readerOf, within } from "./rows.ts"
import type { Store } from "./Store.ts"

// Reads of tasks, for use inside a transaction and outside.

type Read<A> = Effect.Effect<A, SqlError>

const MAX_UNDER_WAY = 1000

const rows = readerOf<Omit<TaskRecord, "memory"> & { memory: string }>([
  "id",
  "kind",
  "asker",
  "worker",
  "parent",
  "state",
  "stage",
  "reason",
  "question",
  "outcome",
  "revision",
  "createdAt",
  "updatedAt",
  "dueAt",
  "memory",
  "progress",
])

export const tasksWhere = ({ sql }: Store, condition: Fragment): Read<Array<TaskRecord>> =>
  Effect.map(rows.from(sql`SELECT ${rows.columns} FROM tasks WHERE ${condition}`), (found) =>
    found.map((row) => ({ ...row, memory: { ...freshMemory, ...(JSON.parse(row.memory) as Partial<TaskMemory>) } })),
  )

export const tasksUnderWay = (store: Store, worker: MemberKey, asker?: MemberKey): Read<Array<TaskRecord>> => {
  const { sql } = store
  const ofAsker = asker === undefined ? sql.literal("") : sql`AND asker + 0 = ${asker}`
  return tasksWhere(
    store,
    sql`worker = ${worker} AND ${isUnderWay} AND kind = 'task' ${ofAsker} ORDER BY seq LIMIT ${MAX_UNDER_WAY}`,
  )
}

/** Questions count as subtasks. One that its asker cancelled has nothing more to bring. */
export const subtasksOf = Effect.fnUntraced(function* (
  store: Store,
  parents: ReadonlyArray<string>,
): Effect.fn.Return<Map<string, Array<Subtask>>, SqlError> {
  const { sql, roster } = store
  type Outcome = Pick<MessageRecord, "recipient" | "trust" | "hop" | "chatter"> & { readonly mail: string | null }
  const found = yield* sql<Pick<TaskRecord, "id" | "worker" | "state" | "outcome"> & { parent: string } & Outcome>`
    SELECT tasks.id, parent, worker, tasks.state, outcome, messages.state AS mail, recipient, trust, hop, chatter
    FROM tasks LEFT JOIN messages ON messages.id = outcome WHERE ${sql.in("parent", parents)} ORDER BY tasks.seq`
  const byParent = new Map(parents.map((id) => [id, [] as Array<Subtask>]))
  for (const row of found) {
    if (!isOpen(row) && row.outcome === null) continue
    const isOnItsWay = isOpen(row) || ["queued", "delivering", "uncertain"].includes(row.mail ?? "")
    const status = row.mail === "queued" && holdOf(store, row) ? "held" : isOnItsWay ? "open" : "delivered"
    const worker = roster.has(row.worker) ? roster.byKey(row.worker).id : "another member"
    byParent.get(row.parent)?.push({ id: row.id, worker, status })
  }
  return byParent
})

export type InputRow = MailInput & Pick<MessageRecord, "id" | "attempt" | "recipient" | "state" | "automatic">

/** Mail as the input of a turn, that which woke the recipient first. */
export const inputsWhere = ({ sql }: Store, condition: Fragment, pulled = false): Read<Array<InputRow>> =>
  Effect.map(
    sql<Omit<InputRow, "_tag" | "pulled">>`
      SELECT id, attempt, sender, recipient, state, automatic, about, ${ownerTask} AS owner,
        CASE WHEN kind = 'task' THEN 'task' ELSE role END AS role
      FROM messages WHERE ${condition} ORDER BY mode = 'quiet', seq`,
    (found) => found.map((row) => ({ ...row, _tag: "Mail", pulled })),
  )

const reportIdOf = ({ outcome, question }: TaskRecord): string | null => outcome ?? question

/** The tasks with their mail, of which only the start is read. */
export const entriesOf = Effect.fnUntraced(function* (
  { sql }: Store,
  tasks: ReadonlyArray<TaskRecord>,
): Effect.fn.Return<Array<TaskEntry>, SqlError> {
  const ids = tasks.flatMap((task) => [task.id, reportIdOf(task) ?? []].flat())
  const mail = yield* mailFrom(sql`SELECT ${previewColumns} FROM messages WHERE ${sql.in("id", ids)}`)
  const byId = new Map<string | null, MessageRecord>(mail.map((message) => [message.id, message]))
  return tasks.flatMap((task) => {
    const message = byId.get(task.id)
    return message === undefined ? [] : { task, message, report: byId.get(reportIdOf(task)) }
  })
})

/** The leading entries that fit, with their outcomes and questions in full. */
export const pageOf = Effect.fnUntraced(function* (
  { sql }: Store,
  entries: ReadonlyArray<TaskEntry>,
  maxBytes: number,
): Effect.fn.Return<Array<TaskEntry>, SqlError> {
  const reportIds = (some: ReadonlyArray<TaskEntry>): Array<string> => some.flatMap(({ report }) => report?.id ?? [])
  const sizes = yield* sql<{ id: string; bytes: number }>`
    SELECT id, length(body) AS bytes FROM messages WHERE ${sql.in("id", reportIds(entries))}`
  const bytesById = new Map<string | undefined, number>(sizes.map(({ id, bytes }) => [id, bytes]))
  const page = within(
    entries.map((entry) => ({
      ...entry,
      bytes: (bytesById.get(entry.report?.id) ?? 0) + Buffer.byteLength(entry.task.progress ?? ""),
    })),
    maxBytes,
  )
  const reports = yield* mailFrom(sql`SELECT ${messageColumns} FROM messages WHERE ${sql.in("id", reportIds(page))}`)
  const byId = new Map<string | undefined, MessageRecord>(reports.map((report) => [report.id, report]))
  return page.map(({ task, message, report }) => ({ task, message, report: byId.get(report?.id) }))
})

import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { noticeAbout } from "../../programs/notices.ts"
import { cancellation, decide } from "../../programs/tasks/decide.ts"
import { cutAt, draftOf } from "../../programs/tasks/taskMail.ts"
import { freshMemory, STALL_MS } from "../../programs/tasks/transitions.ts"
import type { Mail, Settlement } from "../../services/Mailboxes.ts"
import { hasTurns } from "../../services/Member.ts"
import type { Draft } from "../../services/Message.ts"
import { isOpen, type TaskEvent, type TaskRecord } from "../../services/Task.ts"
import { causeOf } from "./chains.ts"
import { settling } from "./conditions.ts"
import { insertRows } from "./insert.ts"
import { headerColumns, mailFrom, storable, toColumns } from "./rows.ts"
import type { Store } from "./Store.ts"
import { tasksUnderWay, tasksWhere } from "./taskRows.ts"
import type { Transaction } from "./writer.ts"

// The one writer of a task's state. It runs inside the transaction that causes the event.

type Written<A = void> = Effect.Effect<A, SqlError>

export const carriesTask = ({ kind, role }: Pick<Draft, "kind" | "role">): boolean =>
  kind === "task" || role === "question"

/** Mail that follows from one of these is a further hop from whatever woke the worker. */
const OF_THE_WORKER: ReadonlyArray<TaskEvent["_tag"]> = ["TurnEnded", "Observed", "Handled"]

/** An answer leaves the tasks below it running, but no question. */
const cancelSubtasks = Effect.fnUntraced(function* (
  store: Store,
  transaction: Transaction,
  parent: TaskRecord,
): Effect.fn.Return<void, SqlError> {
  const { sql, roster } = store
  for (const subtask of yield* tasksWhere(store, sql`parent = ${parent.id}`)) {
    if (!isOpen(subtask) || (parent.state === "answered" && subtask.kind === "task")) continue
    yield* applyTo(store, transaction, subtask, cancellation(roster, subtask, "parent"))
  }
})

/** Takes back the mail that the change has made pointless, and passes an end on to the tasks above and below. */
const followThrough = Effect.fnUntraced(function* (
  store: Store,
  transaction: Transaction,
  before: TaskRecord,
  after: TaskRecord,
): Effect.fn.Return<void, SqlError> {
  const { sql } = store
  const hasEnded = isOpen(before) && !isOpen(after)
  const wasReminded = (before.stage === "reminded" || before.stage === "retry") && after.stage !== before.stage
  const discarding = (reason: string, by = "relay") =>
    settling(sql, { state: "discarded", by, reason }, transaction.now)
  if (hasEnded || wasReminded) {
    yield* sql`
      UPDATE messages SET ${discarding("The task no longer needs it.")}
      WHERE about = ${after.id} AND state = 'queued' AND automatic = 1
      AND (role = 'reminder' ${sql.literal(hasEnded ? "OR role IS NULL" : "")})`
  }
  // A turn that is being stopped can still give subtasks.
  if (before.stage === "stopping" && after.stage === "ended") return yield* cancelSubtasks(store, transaction, after)
  if (!hasEnded) return
  if (before.stage === "queued") {
    const reason = after.reason ?? "The task was answered before it was delivered."
    yield* sql`UPDATE messages SET ${discarding(reason)} WHERE id = ${after.id} AND state = 'queued'`
  }
  if (after.kind === "question" && after.parent !== null)
    yield* applyEvent(store, transaction, after.parent, { _tag: "QuestionEnded", questionId: after.id })
  if (before.stage !== "queued") yield* cancelSubtasks(store, transaction, after)
})

/** Gives the task as it is afterwards. */
export const applyTo: (
  store: Store,
  transaction: Transaction,
  task: TaskRecord,
  event: TaskEvent,
) => Written<TaskRecord> = Effect.fnUntraced(function* (store, transaction, before, event) {
  const { sql, settings } = store
  const { task, mail } = decide(before, { ...event, at: transaction.now })
  if (task === before) return task
  const { id, worker, state, stage, reason, question, outcome, revision, updatedAt, dueAt } = task
  const progress = task.progress && storable(cutAt(task.progress, settings.maxBodyBytes))
  yield* sql`
      UPDATE tasks SET worker = ${worker}, state = ${state}, stage = ${stage}, reason = ${storable(reason)},
        question = ${question}, outcome = ${outcome}, revision = ${revision}, updated_at = ${updatedAt}, due_at = ${dueAt},
        memory = ${task.memory === freshMemory ? "{}" : JSON.stringify(task.memory)}, progress = ${progress}
      WHERE id = ${id}`
  transaction.members.add(task.asker).add(worker)
  yield* followThrough(store, transaction, before, task)

  if (mail.length === 0) return task
  const [message] = yield* mailFrom(sql`SELECT ${headerColumns} FROM messages WHERE id = ${id}`)
  if (message === undefined) return task
  const cause = OF_THE_WORKER.includes(event._tag) ? yield* causeOf(store, worker) : undefined
  const drafts = mail.map((owed) => draftOf(owed, { task, message, cause, maxBytes: settings.maxBodyBytes }))
  // A full mailbox stops none of this: it is owed for a task that the mailbox's owner took part in.
  yield* insertRows(store, transaction, drafts, "skip")
  return task
})

/** Gives the task as it was before. */
export const applyEvent = (
  store: Store,
  transaction: Transaction,
  id: string,
  event: TaskEvent,
  revision?: number,
): Written<TaskRecord | undefined> =>
  Effect.flatMap(tasksWhere(store, store.sql`id = ${id} AND team = ${store.team}`), ([task]) =>
    task === undefined || task.revision !== (revision ?? task.revision)
      ? Effect.succeed(task)
      : Effect.as(applyTo(store, transaction, task, event), task),
  )

/** The task that its sender is at work on. The turn's own record confirms or corrects this later. */
const parentOf = Effect.fnUntraced(function* (store: Store, draft: Draft, turnId: string | undefined) {
  if (draft.role === "question") return draft.about
  if (!hasTurns(store.roster.byKey(draft.sender))) return null
  const working = (yield* tasksUnderWay(store, draft.sender)).filter(({ stage }) => stage === "turn")
  return (working.find(({ memory }) => memory.cursor?.turnId === turnId) ?? working.at(-1))?.id ?? null
})

/** Makes the row of the task that a new message carries. */
export const openTask = Effect.fnUntraced(function* (
  store: Store,
  transaction: Transaction,
  draft: Draft,
  turnId: string | undefined,
): Effect.fn.Return<void, SqlError> {
  const { sql, team, settings } = store
  const { id, createdAt } = draft
  const parent = yield* parentOf(store, draft, turnId)
  const isQuestion = draft.role === "question"
  const row = {
    id,
    team,
    kind: isQuestion ? "question" : "task",
    asker: draft.sender,
    worker: draft.recipient,
    parent,
    askedIn: isQuestion ? null : (turnId ?? null),
    state: "queued",
    stage: "queued",
    createdAt,
    updatedAt: createdAt,
    dueAt: transaction.now + (isQuestion ? settings.approvalTimeoutMs : STALL_MS),
  }
  yield* sql`INSERT INTO tasks ${sql.insert(toColumns(row))}`
  if (!isQuestion || parent === null) return
  transaction.expiry = true
  yield* applyEvent(store, transaction, parent, { _tag: "Asked", questionId: id })
})

const eventOf = ({ roster }: Store, message: Draft, { state, by, tell = "" }: Settlement): TaskEvent => {
  if (state === "queued") return { _tag: "Returned" }
  if (state === "uncertain") return { _tag: "InDoubt", reason: tell }
  const isByAsker = state === "discarded" && roster.has(message.sender) && roster.byKey(message.sender).id === by
  return isByAsker ? { _tag: "Cancelled", by: "asker", isFollowed: false } : { _tag: "Failed", cause: tell }
}

/**
 * Tells senders what went wrong. What the relay itself wrote never gets a notice, so notices cannot loop.
 * A task or a question has its outcome instead.
 */
export const tellSenders = (store: Store, transaction: Transaction, mail: Mail, body: string): Written =>
  insertRows(
    store,
    transaction,
    mail
      .filter((message) => !message.automatic && !carriesTask(message))
      .map((message) => ({ ...noticeAbout(message, { body, now: transaction.now }), kind: "failed" })),
    "skip",
  )

/** All that follows when mail leaves its way without arriving, or goes back to its queue. */
export const afterSettling = Effect.fnUntraced(function* (
  store: Store,
  transaction: Transaction,
  mail: Mail,
  settlement: Settlement,
): Effect.fn.Return<void, SqlError> {
  for (const message of mail) {
    transaction.members.add(message.recipient)
    if (carriesTask(message)) yield* applyEvent(store, transaction, message.id, eventOf(store, message, settlement))
  }
  if (settlement.tell === undefined || settlement.tellOnlyTasks) return
  yield* tellSenders(store, transaction, mail, settlement.tell)
})

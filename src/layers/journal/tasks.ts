import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Fragment } from "effect/sql/Statement"
import { participationOf } from "../../programs/tasks/participation.ts"
import type { Stored } from "../../services/Mailboxes.ts"
import type { TaskEntry, Tasks } from "../../services/TaskTable.ts"
import type { MemberKey } from "../../services/Member.ts"
import { type MailedTurn, openStates, type TaskRecord, type TaskState } from "../../services/Task.ts"
import { headerColumns, mailFrom } from "./rows.ts"
import type { Store } from "./Store.ts"
import { entriesOf, pageOf, subtasksOf, tasksUnderWay, tasksWhere } from "./taskRows.ts"
import { applyEvent, applyTo, tellSenders } from "./taskWriter.ts"
import type { Work } from "./writer.ts"

const MAX_DUE = 200

/** A task that was given in a turn belongs to whichever task that turn was for. At the send, that could only be guessed. */
const correctParents = ({ sql }: Store, task: TaskRecord, turn: MailedTurn): Effect.Effect<unknown, SqlError> => {
  const { part } = participationOf(task, turn)
  const givenInTurn = sql`asker = ${task.worker} AND asked_in = ${turn.id}`
  if (part === "none") return sql`UPDATE tasks SET parent = NULL WHERE ${givenInTurn} AND parent = ${task.id}`
  const isAlone = turn.inputs.every((input) => input._tag === "Mail" && input.owner === task.id)
  return part === "own" || isAlone ? sql`UPDATE tasks SET parent = ${task.id} WHERE ${givenInTurn}` : Effect.void
}

export const makeTasks = (store: Store): Omit<Tasks, "beginWait" | "endWait" | "collect"> => {
  const { sql, team, read, write } = store

  const named = (entries: ReadonlyArray<TaskEntry>): Stored<ReadonlyArray<TaskEntry>> =>
    Effect.as(store.named(entries.map(({ message }) => message)), entries)

  /** One index range for each side and state, so that a page costs the same however long the history is. */
  const ranges = (party: MemberKey | undefined, states: ReadonlyArray<TaskState>): Array<Fragment> =>
    (party === undefined ? [sql`team = ${team}`] : [sql`asker = ${party}`, sql`worker = ${party}`]).flatMap((side) =>
      states.map((state) => sql`${side} AND state = ${state} AND kind = 'task'`),
    )
  const union = (queries: ReadonlyArray<Fragment>): Fragment => sql.join(" UNION ALL ", false)(queries)

  const recordTurn = (report: Parameters<Tasks["recordTurn"]>[0]): Work<void> =>
    Effect.fnUntraced(function* (transaction) {
      const { turn, running, isOutage } = report
      for (const taskId of report.taskIds) {
        const [task] = yield* tasksWhere(store, sql`id = ${taskId}`)
        const { cursor } = task?.memory ?? {}
        if (task === undefined || (cursor?.turnId === turn.id && cursor.ended)) continue
        yield* correctParents(store, task, turn)
        yield* applyTo(
          store,
          transaction,
          task,
          turn.status === "running"
            ? { _tag: "TurnRunning", turn }
            : {
                _tag: "TurnEnded",
                turn,
                running,
                isOutage,
                subtasks: (yield* subtasksOf(store, [task.id])).get(task.id) ?? [],
              },
        )
      }
      for (const { id, tell } of report.attempts) {
        const [attempt] = yield* sql<{ member: MemberKey }>`
          DELETE FROM attempts WHERE id = ${id} AND state = 'running' RETURNING member`
        if (attempt === undefined) continue
        transaction.members.add(attempt.member)
        if (tell === undefined) continue
        const mail = yield* mailFrom(sql`SELECT ${headerColumns} FROM messages WHERE attempt = ${id}`)
        yield* tellSenders(store, transaction, mail, tell)
      }
    })

  return {
    get: (ids) => read(tasksWhere(store, sql`${sql.in("id", ids)} AND team + 0 = ${team}`)),
    underWay: (worker, asker) => read(tasksUnderWay(store, worker, asker)),
    surroundings: (ids) =>
      read(
        Effect.all({
          subtasks: subtasksOf(store, ids),
          reminded: Effect.map(
            sql<{
              about: string
            }>`SELECT about FROM messages WHERE ${sql.in("about", ids)} AND state = 'queued' AND role = 'reminder'`,
            (rows) => new Set(rows.map(({ about }) => about)),
          ),
        }),
      ),

    list: Effect.fnUntraced(function* ({ party, states, limit, maxBytes }) {
      const newest = ranges(party, states).map(
        (range) =>
          sql`SELECT seq FROM (SELECT seq FROM tasks WHERE ${range} ORDER BY seq DESC LIMIT ${limit + 1}) AS newest`,
      )
      const tasks = yield* read(tasksWhere(store, sql`seq IN (${union(newest)}) ORDER BY seq DESC LIMIT ${limit + 1}`))
      const page = yield* read(
        Effect.flatMap(entriesOf(store, tasks.slice(0, limit)), (entries) => pageOf(store, entries, maxBytes)),
      )
      return { entries: yield* named(page), more: page.length < tasks.length }
    }),

    countOpen: (party) =>
      Effect.map(
        read(
          sql<{ total: number }>`${union(
            ranges(party, openStates).map((range) => sql`SELECT COUNT(*) AS total FROM tasks WHERE ${range}`),
          )}`,
        ),
        (rows) => rows.reduce((sum, { total }) => sum + total, 0),
      ),

    awaitedBy: (asker, limit) =>
      Effect.map(
        read(sql<{ id: string }>`
          SELECT id FROM tasks WHERE asker = ${asker} AND ${sql.in("state", openStates)}
          UNION SELECT about FROM messages WHERE recipient = ${asker} AND state = 'queued' AND role = 'outcome'
          LIMIT ${limit}`),
        (rows) => rows.map(({ id }) => id),
      ),

    apply: (id, event, revision) => write((transaction) => applyEvent(store, transaction, id, event, revision)),
    recordTurn: (report) => write(recordTurn(report)),

    due: (worker) =>
      Effect.suspend(() => {
        const which =
          worker === undefined
            ? sql`due_at <= ${store.now()}`
            : sql`due_at IS NOT NULL AND worker + 0 = ${worker} AND kind = 'task'`
        const tasks = tasksWhere(store, sql`team = ${team} AND ${which} LIMIT ${MAX_DUE}`)
        return Effect.flatMap(read(Effect.flatMap(tasks, (found) => entriesOf(store, found))), named)
      }),
    deadlines: read(sql<{ worker: MemberKey; at: number }>`
      SELECT worker, MIN(due_at) AS at FROM tasks WHERE team = ${team} AND due_at IS NOT NULL GROUP BY worker`),
    restartDeadlines: write(({ now }) =>
      Effect.asVoid(sql`
        UPDATE tasks SET due_at = due_at - updated_at + ${now}, updated_at = ${now}
        WHERE team = ${team} AND due_at IS NOT NULL AND updated_at > ${now}`),
    ),
  }
}

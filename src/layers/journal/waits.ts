import * as Effect from "effect/Effect"
import { waitBatchOf } from "../../programs/ids.ts"
import { refuse, type RelayError } from "../../services/Errors.ts"
import type { Wait } from "../../services/Mailboxes.ts"
import type { TaskEntry, TaskPage, Tasks } from "../../services/TaskTable.ts"
import type { MemberKey } from "../../services/Member.ts"
import type { Receipts } from "./receipts.ts"
import type { Store } from "./Store.ts"
import { entriesOf, pageOf, tasksWhere } from "./taskRows.ts"
import type { Work } from "./writer.ts"

/** The check for a cycle shares the transaction, so two calls cannot both miss one. */
export const beginWait = (
  { sql, roster }: Store,
  asker: MemberKey,
  ids: ReadonlyArray<string>,
  { id, host, until, needsAll }: Wait,
): Work<void, RelayError> =>
  Effect.fnUntraced(function* ({ now }) {
    yield* sql`
      INSERT INTO waits (id, task, asker, host, until, needs_all)
      SELECT ${id}, id, asker, ${host}, ${until}, ${needsAll ? 1 : 0} FROM tasks WHERE ${sql.in("id", ids)} AND asker + 0 = ${asker}`
    const paths = new Map([[asker, [asker]]])
    for (const [member, path] of needsAll ? paths : []) {
      // A wait returns as soon as one of its tasks has a question, so it then blocks nobody.
      const workers = yield* sql<{ worker: MemberKey }>`
        SELECT worker FROM waits JOIN tasks ON tasks.id = task
        WHERE waits.asker = ${member} AND until > ${now} AND needs_all = 1 AND stage NOT IN ('stopping', 'ended')
        AND NOT EXISTS (
          SELECT 1 FROM waits AS same JOIN tasks AS asking ON asking.id = same.task
          WHERE same.id = waits.id AND asking.question IS NOT NULL
        )`
      for (const { worker } of workers) {
        if (worker === asker) {
          const cycle = [...path, asker].map((key) => (roster.has(key) ? roster.byKey(key).id : "another member"))
          return yield* refuse(
            "wait_cycle",
            `Everyone would wait for ever: ${cycle.join(" → ")}. Do not wait: give tasks with relay_send, and end your turn. Their answers will wake you.`,
          )
        }
        if (!paths.has(worker)) paths.set(worker, [...path, worker])
      }
    }
  })

export const makeWaits = (store: Store, receipts: Receipts): Pick<Tasks, "beginWait" | "endWait" | "collect"> => {
  const { sql, team, read, write } = store
  return {
    beginWait: (asker, ids, wait) => write(beginWait(store, asker, ids, wait)),

    endWait: (id) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const ended = yield* sql<{
            asker: MemberKey
          }>`DELETE FROM waits WHERE id = ${id} OR until < ${transaction.now} RETURNING asker`
          for (const { asker } of ended) transaction.members.add(asker)
        }),
      ),

    collect: Effect.fnUntraced(function* (request) {
      const { gate, ids, isReady, maxBytes } = request
      const theTasks = tasksWhere(store, sql`${sql.in("id", ids)} AND team + 0 = ${team} ORDER BY seq`)
      const isDue = ({ report }: TaskEntry): boolean =>
        report?.state === "queued" && report.recipient === gate().recipient && report.trust >= gate().trust

      const work: Work<TaskPage | undefined> = Effect.fnUntraced(function* (transaction) {
        const all = yield* entriesOf(store, yield* theTasks)
        if (!isReady(all)) return undefined
        // If not all fit, what has not been read yet goes first.
        const page = yield* pageOf(store, [...all.filter(isDue), ...all.filter((entry) => !isDue(entry))], maxBytes)
        const byId = new Map<string, TaskEntry>()
        for (const entry of page) {
          const { report } = entry
          const batch = waitBatchOf(report?.id ?? "")
          const [taken] = isDue(entry)
            ? yield* receipts.take(request, batch, sql`id = ${report?.id}`)(transaction)
            : report?.attempt === batch && report.recipient === gate().recipient
              ? yield* receipts.replay(request, batch)(transaction)
              : []
          byId.set(entry.task.id, { ...entry, report: taken ?? report })
        }
        return { entries: all.flatMap(({ task }) => byId.get(task.id) ?? []), more: page.length < all.length }
      })

      // The operator can wait for tasks that others gave.
      const askers = request.isOfOthers ? (yield* read(theTasks)).map(({ asker }) => asker) : []
      const page = yield* receipts.whenReady(request, [...new Set([gate().recipient, ...askers])], work)
      yield* store.named(page?.entries.map(({ message }) => message) ?? [])
      return page
    }),
  }
}

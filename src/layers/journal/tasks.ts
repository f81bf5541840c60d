import * as Effect from "effect/Effect"
import { refuse, type RelayError } from "../../services/Errors.ts"
import type { Tasks, Wait } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { CANCELLED, type Draft } from "../../services/Message.ts"
import { settling } from "./conditions.ts"
import { insertNotices } from "./insert.ts"
import { headerColumns, mailFrom } from "./rows.ts"
import type { Store } from "./Store.ts"
import type { Work } from "./writer.ts"

const MAX_OPEN_TASKS = 1000

/** Records that the task's sender waits for it. The check for a cycle shares the transaction, so two asks cannot both miss one. */
export const beginWait = ({ sql, roster }: Store, task: Draft, { id, host, until }: Wait): Work<void, RelayError> =>
  Effect.fnUntraced(function* ({ now }) {
    const paths = new Map([[task.recipient, [task.sender, task.recipient]]])
    const isRetry = (yield* sql`SELECT 1 FROM messages WHERE id = ${task.id} AND outcome IS NOT NULL`).length > 0
    for (const [member, path] of isRetry ? [] : paths) {
      if (member === task.sender) {
        const cycle = path.map((key) => (roster.has(key) ? roster.byKey(key).id : "another member")).join(" → ")
        return yield* refuse(
          "wait_cycle",
          `Everyone would wait for ever: ${cycle}. Answer the task that you were given first, or use relay_send, which does not wait.`,
        )
      }
      const workers = yield* sql<{ worker: MemberKey }>`
        SELECT worker FROM waits JOIN messages ON messages.id = task WHERE asker = ${member} AND until > ${now} AND outcome IS NULL`
      for (const { worker } of workers) if (!paths.has(worker)) paths.set(worker, [...path, worker])
    }
    yield* sql`
      INSERT INTO waits (id, task, asker, worker, host, until)
      VALUES (${id}, ${task.id}, ${task.sender}, ${task.recipient}, ${host}, ${until})`
  })

export const makeTasks = (store: Store): Tasks => {
  const { sql, read, write } = store
  return {
    open: (worker, asker) =>
      read(
        mailFrom(sql`
          SELECT ${headerColumns} FROM messages
          WHERE recipient = ${worker} AND sender = ${asker} AND kind = 'task' AND outcome IS NULL
          AND state <> 'queued' LIMIT ${MAX_OPEN_TASKS}`),
      ),

    endWait: (id) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const ended = yield* sql<{
            asker: MemberKey
          }>`DELETE FROM waits WHERE id = ${id} OR until < ${transaction.now} RETURNING asker`
          for (const { asker } of ended) transaction.members.add(asker)
        }),
      ),

    cancel: (id, by, notices) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const [task] = yield* mailFrom(sql`
              UPDATE messages SET outcome = ${CANCELLED} WHERE id = ${id} AND outcome IS NULL RETURNING ${headerColumns}`)
          if (task === undefined) return "finished" as const
          transaction.members.add(task.sender).add(task.recipient)
          if (task.state === "queued") {
            const settlement = { state: "discarded", by, reason: "The task was cancelled." } as const
            yield* sql`UPDATE messages SET ${settling(sql, settlement, transaction.now)} WHERE id = ${id}`
            return "discarded" as const
          }
          const marked =
            yield* sql`UPDATE attempts SET cancelled = 1 WHERE id = ${task.attempt} AND task = 1 AND call_id IS NULL RETURNING id`
          if (marked.length > 0) return "interrupted" as const
          yield* insertNotices(store, transaction, [task], notices)
          return "withdrawn" as const
        }),
      ),
  }
}

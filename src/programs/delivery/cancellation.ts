import * as Effect from "effect/Effect"
import type { Conversation } from "../../services/Harness.ts"
import { type Attempt, Journal } from "../../services/Journal.ts"
import { type Subscribe, until } from "../listeners.ts"
import { cancellationOf } from "../notices.ts"

const RECHECK_MS = 2000

/**
 * Stops a task's turn once the task is cancelled, or tells the worker if that turn is not the relay's to stop.
 * It runs beside the courier, which may be waiting for that very turn to take a steer in.
 */
export const obeyCancellation = Effect.fnUntraced(function* (
  conversation: Conversation,
  attempt: Attempt,
): Effect.fn.Return<never, never, Journal> {
  const journal = yield* Journal
  const workersMail: Subscribe<void> = (listener) =>
    journal.subscribe(({ members }) => members.has(attempt.member) && listener())
  const cancelled = journal.attempts.unfinished(attempt.member).pipe(
    Effect.map((attempts) => attempts.find(({ id, cancelled }) => id === attempt.id && cancelled)),
    Effect.orElseSucceed(() => undefined),
  )
  const stop = Effect.gen(function* () {
    if ((yield* conversation.interrupt(attempt)) !== "shared") return
    const tasks = yield* journal.mail.get((yield* journal.attempts.mailOf([attempt.id])).map(({ id }) => id))
    yield* journal.mail.append(tasks.map((task) => cancellationOf(task, "steer", journal.now())))
  })
  yield* until(workersMail, RECHECK_MS, cancelled)
  return yield* Effect.forever(Effect.andThen(Effect.ignore(stop), Effect.sleep(RECHECK_MS)))
})

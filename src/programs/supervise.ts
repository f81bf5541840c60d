import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { messageOf } from "../services/Errors.ts"

const FIRST_DELAY_MS = 50
/** Low, because a host that has come back must be in use again within two seconds. */
const LAST_DELAY_MS = 1000
const HEALTHY_AFTER_MS = 3000

/**
 * Reruns `task` in a fresh scope after any failure or defect, until the caller's scope closes.
 * `report` gets `running`, or the cause for as long as the task keeps failing.
 */
export const supervise = <E, R>(
  name: string,
  task: Effect.Effect<never, E, R>,
  report: (state: string) => void,
): Effect.Effect<void, never, Scope.Scope | Exclude<R, Scope.Scope>> =>
  Effect.gen(function* () {
    let delay = FIRST_DELAY_MS
    let lastFailure: string | undefined
    const recovered = Effect.sync(() => {
      delay = FIRST_DELAY_MS
      lastFailure = undefined
      report("running")
    }).pipe(Effect.delay(HEALTHY_AFTER_MS), Effect.andThen(Effect.never))
    report("running")
    while (true) {
      const cause = yield* Effect.flip(Effect.sandbox(Effect.raceFirst(Effect.scoped(task), recovered)))
      const failure = messageOf(Cause.squash(cause))
      if (failure !== lastFailure) {
        yield* Cause.hasDies(cause)
          ? Effect.logError(`${name} failed`, cause)
          : Effect.logWarning(`${name}: ${failure}`)
        report(`restarting: ${failure}`)
      }
      lastFailure = failure
      yield* Effect.sleep(delay)
      delay = Math.min(delay * 2, LAST_DELAY_MS)
    }
  }).pipe(Effect.forkScoped, Effect.asVoid)

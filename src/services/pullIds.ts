import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"

const MAX_UNFINISHED = 1000

export type WithPullId = (reader: string, params: unknown) => Effect.Effect<unknown, never, Scope.Scope>

/**
 * Gives a pull its `requestId`. The id of a pull whose scope closed with a failure goes to the same
 * reader's next one, so that mail which was taken and never handed over is replayed.
 */
export const makePullIds = (): WithPullId => {
  const unfinished: Array<{ readonly reader: string; readonly requestId: string }> = []
  return (reader, params) => {
    if (!Predicate.isObject(params) || "requestId" in params) return Effect.succeed(params)
    return Effect.acquireRelease(
      Effect.sync(() => {
        const index = unfinished.findIndex((pull) => pull.reader === reader)
        return (index < 0 ? undefined : unfinished.splice(index, 1)[0]) ?? { reader, requestId: crypto.randomUUID() }
      }),
      (pull, exit) =>
        Effect.sync(() => {
          if (Exit.isFailure(exit) && unfinished.push(pull) > MAX_UNFINISHED) unfinished.shift()
        }),
    ).pipe(Effect.map(({ requestId }) => ({ ...params, requestId })))
  }
}

import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { refuse, type RelayError } from "./Errors.ts"
import type { Method } from "./Operations.ts"

const CREATING: ReadonlyArray<Method> = ["send", "ask", "create"]

/**
 * Gives a call that stores something its `requestId`, and names that id if the call fails as `unavailable`.
 * Such a call may have been committed, and a model that tries again would otherwise do it twice.
 */
export const withRequestId = <A, R>(
  method: Method,
  given: unknown,
  call: (params: unknown) => Effect.Effect<A, RelayError, R>,
): Effect.Effect<A, RelayError, R> => {
  if (!CREATING.includes(method) || !Predicate.isObject(given)) return call(given)
  const params = { requestId: crypto.randomUUID(), ...given }
  const advice = `If you repeat the call, give requestId ${JSON.stringify(params.requestId)} so that it cannot happen twice.`
  return Effect.mapError(call(params), (error) =>
    error.code === "unavailable" ? refuse("unavailable", `${error.message} ${advice}`) : error,
  )
}

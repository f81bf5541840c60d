import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import type { IncomingMessage, ServerResponse } from "node:http"
import { refuse, type RelayError } from "../../services/Errors.ts"
import { type BodyLimit, declaresTooMuch, foreignCaller, writeError } from "./http.ts"

const MAX_CALLS = 4096
/** How long calls that are under way may take to finish when the bridge stops. */
const DRAIN_MS = 100

export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => void

export type Route = (request: IncomingMessage, response: ServerResponse) => Effect.Effect<void, RelayError>

/** Runs each local request in a fiber. Closing the scope interrupts those that are still under way. */
export const makeHandler = Effect.fnUntraced(function* (
  limit: BodyLimit,
  route: Route,
): Effect.fn.Return<RequestHandler, never, Scope.Scope> {
  const fork = Effect.runForkWith(yield* Effect.context())
  // A Set's discarded tables would hold finished calls until a full collection: 20 MiB under load.
  const slots: Array<Fiber.Fiber<void> | undefined> = []
  const freeSlots: Array<number> = []
  const calls = (): Array<Fiber.Fiber<void>> => slots.filter((fiber) => fiber !== undefined)
  yield* Effect.addFinalizer(() =>
    Effect.suspend(() => Fiber.awaitAll(calls())).pipe(
      Effect.interruptible,
      Effect.timeoutOption(DRAIN_MS),
      Effect.andThen(Effect.suspend(() => Fiber.interruptAll(calls()))),
    ),
  )

  const guarded: Route = (request, response) => {
    const foreign = foreignCaller(request)
    if (foreign !== undefined) return Effect.fail(foreign)
    if (slots.length - freeSlots.length >= MAX_CALLS)
      return Effect.fail(refuse("unavailable", `The relay has ${MAX_CALLS} calls open. Try again shortly.`))
    if (declaresTooMuch(request, limit)) return Effect.fail(limit.refusal())
    return route(request, response)
  }

  return (request, response) => {
    const fiber = fork(
      Effect.catch(guarded(request, response), (error) => Effect.sync(() => writeError(response, error))),
    )
    const slot = freeSlots.pop() ?? slots.length
    slots[slot] = fiber
    fiber.addObserver(() => {
      slots[slot] = undefined
      freeSlots.push(slot)
    })
    response.on("close", () => response.writableFinished || fiber.interruptUnsafe())
  }
})

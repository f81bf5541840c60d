import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { join } from "../programs/appMember.ts"
import { identify } from "../programs/identity.ts"
import type { OperationServices } from "../programs/operations/Handler.ts"
import { dispatch } from "../programs/operations/index.ts"
import { Settings } from "../services/Config.ts"
import { Delivery } from "../services/Delivery.ts"
import { type JournalError, refuse, type RelayError } from "../services/Errors.ts"
import { Host, Processes } from "../services/Host.ts"
import { Journal } from "../services/Journal.ts"
import { operations } from "../services/Operations.ts"
import { type Client, Relay } from "../services/Relay.ts"

const keys: ReadonlyArray<Context.Key<OperationServices, unknown>> = [Settings, Journal, Host, Processes, Delivery]

/** Whatever goes wrong inside a call, its caller gets a `RelayError` and the relay carries on. */
const toRelayError = (cause: Cause.Cause<RelayError | JournalError>): Effect.Effect<never, RelayError> => {
  if (Cause.hasInterruptsOnly(cause)) return Effect.interrupt
  const error = Cause.findError(cause)
  if (error._tag === "Success") {
    return Effect.fail(
      error.success._tag === "RelayError" ? error.success : refuse("unavailable", error.success.message),
    )
  }
  const failure = refuse("internal", "The relay hit a fault of its own; relay.log has the details. Try again.")
  return Effect.andThen(Effect.logError("A call failed", cause), Effect.fail(failure))
}

export const layer: Layer.Layer<Relay, never, OperationServices> = Layer.effect(
  Relay,
  Effect.gen(function* () {
    const services = Context.pick(...keys)(yield* Effect.context<OperationServices>())
    const run = <A, R>(
      program: Effect.Effect<A, RelayError | JournalError, R>,
    ): Effect.Effect<A, RelayError, Exclude<R, OperationServices>> =>
      Effect.withFiber(({ context }) =>
        // The bridge's fibers have these services already, and copying a context is a good part of a send's cost.
        Effect.catchCause(
          keys.every((key) => Context.getOrUndefined(context, key) === Context.getOrUndefined(services, key))
            ? (program as Effect.Effect<A, RelayError | JournalError, Exclude<R, OperationServices>>)
            : Effect.provideContext(program, services),
          toRelayError,
        ),
      )

    const relay: Relay["Service"] = {
      identify: (credential) => run(identify(credential)),
      call: (caller, method, params) => run(Effect.suspend(() => dispatch(caller, method, params))),
      join: (member) => Effect.map(run(join(member)), () => relay.as(member.id)),
      as: (member, { cwd } = {}) => {
        const call = (method: string) => (params: unknown) =>
          relay.identify({ member, cwd }).pipe(
            Effect.flatMap((caller) => relay.call(caller, method, params)),
            Effect.scoped,
          )
        return Object.fromEntries(Object.keys(operations).map((method) => [method, call(method)])) as Client
      },
    }
    return relay
  }),
)

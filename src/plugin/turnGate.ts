import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { listen } from "./adapter.ts"
import type { Agent, DshContext, RelayedMessage } from "./dsh.ts"

/** The longest that a turn waits for the journal before it starts without the quiet mail. */
const HOLD_MS = 500

export interface TurnGate {
  /** Waits until the session begins a turn, and holds that turn's first step briefly. */
  readonly nextTurn: Effect.Effect<Agent>
  /** Adds a message to the step that is being held. Gives false if none is. */
  readonly join: (message: RelayedMessage) => boolean
}

/**
 * How quiet mail joins a turn that someone else starts. Parking it in DSH's inbox would leave it
 * in doubt for hours, and injecting it into a running turn could cost a model request.
 */
export const makeTurnGate = Effect.fnUntraced(function* (
  ctx: DshContext,
  id: string,
): Effect.fn.Return<TurnGate, never, Scope.Scope> {
  const run = yield* FiberSet.makeRuntimePromise()
  let waiting: Deferred.Deferred<Agent> | undefined
  let holding: Deferred.Deferred<RelayedMessage> | undefined

  yield* listen(ctx, "agent/pre-step", async ({ agent, step }, next) => {
    const decision = await next()
    if (agent.id !== id || waiting === undefined || step !== 1 || !decision.messages?.length) return decision
    const held = (holding = Deferred.makeUnsafe())
    Deferred.doneUnsafe(waiting, Exit.succeed(agent))
    await run(Effect.timeoutOption(Deferred.await(held), HOLD_MS)).catch(() => {})
    holding = undefined
    return Deferred.isDoneUnsafe(held)
      ? { ...decision, messages: [Effect.runSync(Deferred.await(held)), ...decision.messages] }
      : decision
  })

  return {
    nextTurn: Effect.suspend(() => Deferred.await((waiting = Deferred.makeUnsafe<Agent>()))).pipe(
      Effect.ensuring(Effect.sync(() => (waiting = undefined))),
    ),
    join: (message) => holding !== undefined && Deferred.doneUnsafe(holding, Exit.succeed(message)),
  }
})

import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { randomUUID } from "node:crypto"
import type { Conversation, Input } from "../services/Harness.ts"
import { listen, relayedMessage } from "./adapter.ts"
import type { Agent, DshContext, RelayedMessage, UserMessage } from "./dsh.ts"
import { inputOf } from "./TurnLog.ts"

/** The longest that a turn waits for the journal before it starts without the quiet mail. */
const HOLD_MS = 500

export interface TurnGate {
  /** Waits until the session begins a turn, and holds that turn's first step briefly. */
  readonly nextTurn: Effect.Effect<Agent>
  /** Adds a message to the step that is being held. Gives false if none is. */
  readonly join: (message: RelayedMessage) => boolean
  readonly setNotes: NonNullable<Conversation["setNotes"]>
}

/**
 * How quiet mail joins a turn that someone else starts. Parking it in DSH's inbox would leave it
 * in doubt for hours, and injecting it into a running turn could cost a model request.
 */
export const makeTurnGate = Effect.fnUntraced(function* (
  ctx: DshContext,
  id: string,
  isSession: (id: string) => boolean,
): Effect.fn.Return<TurnGate, never, Scope.Scope> {
  const run = yield* FiberSet.makeRuntimePromise()
  let waiting: Deferred.Deferred<Agent> | undefined
  let holding: Deferred.Deferred<RelayedMessage> | undefined
  let notes: ReadonlyMap<string, Pick<Input, "text" | "sender">> = new Map()

  /** The note for a turn that one task's background work starts by itself. */
  const noteFor = (messages: ReadonlyArray<UserMessage>): RelayedMessage | undefined => {
    const found = messages
      .flatMap((message) => inputOf(message, isSession) ?? [])
      .map((input) => (input._tag === "Background" ? notes.get(input.id) : undefined))
    const [note] = found
    return note && found.every((other) => other === note)
      ? relayedMessage({ ...note, id: `note-${randomUUID()}` })
      : undefined
  }

  yield* listen(ctx, "agent/pre-step", async ({ agent, step }, next) => {
    const decision = await next()
    if (agent.id !== id || step !== 1 || !decision.messages?.length) return decision
    const note = noteFor(decision.messages)
    if (note !== undefined) return { ...decision, messages: [...decision.messages, note] }
    if (waiting === undefined) return decision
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
    setNotes: (given) => void (notes = given),
    join: (message) => holding !== undefined && Deferred.doneUnsafe(holding, Exit.succeed(message)),
  }
})

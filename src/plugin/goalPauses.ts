import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Listeners, makeListeners } from "../programs/listeners.ts"
import { listen } from "./adapter.ts"
import { workOf } from "./background.ts"
import type { Agent, DshContext } from "./dsh.ts"

/**
 * A session that pursues a goal is never idle: its next round starts at once, or Codex mode holds the turn open.
 * Typed input gets in when such a turn has nothing left to do, and so does mail.
 */
export interface GoalPauses {
  readonly has: (agent: Agent) => boolean
  readonly subscribe: Listeners<Agent>["subscribe"]
}

export const watchGoalPauses = Effect.fnUntraced(function* (
  ctx: DshContext,
): Effect.fn.Return<GoalPauses, never, Scope.Scope> {
  const paused = new Set<string>()
  const changes = makeListeners<Agent>()
  const onStopping = ({ agent }: { agent: Agent }): void => {
    if (!workOf(ctx, agent).some(({ kind }) => kind === "goal")) return
    paused.add(agent.id)
    changes.emit(agent)
  }
  yield* listen(ctx, "agent/turn-stopping", onStopping, { prepend: true })
  yield* listen(ctx, "session/event", ({ header }, { type }) => {
    // It lasts into the next round until the model has spoken, so that a courier cannot miss it.
    if (type === "assistant/message") paused.delete(header.id)
  })
  yield* listen(ctx, "agent/disposed", ({ agent }) => void paused.delete(agent.id))
  return { has: ({ id }) => paused.has(id), subscribe: changes.subscribe }
})

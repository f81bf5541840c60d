import type { Agent, DshContext } from "../../dsh.ts"

// The parts of DSH that goal rounds depend on.

interface Services {
  goals: { get(agent: Agent): { readonly phase: string; readonly activation: string } | undefined }
  systemPrompt: { section(section: { name: string; order: number; text: string }): unknown }
}

interface GoalContext {
  get<K extends keyof Services>(name: K): Services[K] | undefined
  /** DSH awaits the listener before it ends a turn, and goes on with the turn if input came meanwhile. */
  on(name: "agent/turn-stopping", listener: (event: { agent: Agent; signal: AbortSignal }) => Promise<void>): unknown
}

export const goalContext = (ctx: DshContext): GoalContext => ctx as unknown as GoalContext

/** Whether DSH starts a goal round as soon as this agent is idle. */
export function isPursuingGoal(ctx: DshContext, agent: Agent): boolean {
  const goal = goalContext(ctx).get("goals")?.get(agent)
  return goal?.phase === "active" && goal.activation === "armed"
}

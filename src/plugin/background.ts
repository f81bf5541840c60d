import type { Background } from "../services/Turn.ts"
import type { Agent, DshContext, Goal } from "./dsh.ts"
import { workingChildren } from "./family.ts"

// The work of an agent's that can outlast a turn.

export type Work = Background & { readonly isRunning: boolean }

/** DSH 0.2, which has `events`, names a job's owner by its id. */
export const asJobOwner = (jobs: { readonly events?: object }, agent: Agent): Agent | string =>
  jobs.events === undefined ? agent : agent.id

export const jobsOf = (ctx: DshContext, agent: Agent): Array<Work> => {
  const jobs = ctx.get("jobs")
  return (jobs?.list(asJobOwner(jobs, agent)) ?? [])
    .filter((job) => (job.ownerSession ?? job.owner) === agent.id)
    .map(({ id, kind, label, status }) => ({
      id,
      kind: kind === "subagent" ? "subagent" : "command",
      label: label ?? id,
      isRunning: status === "running",
    }))
}

/** The goal for which DSH starts another round as soon as the agent is idle. */
export const pursuedGoal = (ctx: DshContext, agent: Agent): Goal | undefined => {
  const goal = ctx.get("goals")?.get(agent)
  return goal?.phase === "active" && goal.activation === "armed" ? goal : undefined
}

export const workOf = (ctx: DshContext, agent: Agent | undefined): Array<Work> => {
  try {
    if (agent === undefined) return []
    const goal = pursuedGoal(ctx, agent)
    return [
      ...jobsOf(ctx, agent),
      ...workingChildren(ctx, agent).map((id): Work => ({ id, kind: "subagent", label: id, isRunning: true })),
      ...(goal ? [{ id: goal.id, kind: "goal", label: goal.objective, isRunning: true } as const] : []),
    ]
  } catch {
    // These services throw for an agent that is being disposed of, whose work ends with it.
    return []
  }
}

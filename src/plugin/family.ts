import type { Agent, DshContext } from "./dsh.ts"

/** A session that the user forked names a parent too, but does not work for it. */
export const parentOf = ({ session: { header } }: Agent): string | undefined =>
  header.origin === "subagent" ? header.parentSession : undefined

/** An agent's id, and those of the agents that it works for. */
export function lineageOf(ctx: DshContext, agent: Agent): Array<string> {
  const parentId = parentOf(agent)
  if (parentId === undefined) return [agent.id]
  const parent = ctx.agents.get(parentId)
  return [agent.id, ...(parent ? lineageOf(ctx, parent) : [parentId])]
}

/** A subagent is no member, and speaks for the session that it works for. */
export const rootOf = (ctx: DshContext, agent: Agent): string => lineageOf(ctx, agent).at(-1) ?? agent.id

/** DSH disposes of a subagent as it hands in its result, so each live one still owes one. */
export const workingChildren = (ctx: DshContext, agent: Agent): Array<string> =>
  ctx.agents.list().flatMap((other) => (parentOf(other) === agent.id ? other.id : []))

import * as Predicate from "effect/Predicate"

const LOOKING = new Set(["job_output", "job_list", "get_goal", "list_agents"])
const SLEEP = /^\s*(sleep|Start-Sleep)(\s+-\w+)?\s+[\d.]+[smh]?\s*;?\s*$/i

/** Whether a tool call only polls or passes time. */
export function isWaitingCall(name: string, args: unknown): boolean {
  const { chars, cmd, command } = Predicate.isObject(args) ? args : {}
  if (name === "write_stdin") return !chars
  const line = cmd ?? command
  return LOOKING.has(name) || (typeof line === "string" && SLEEP.test(line))
}

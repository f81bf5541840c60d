import { setTimeout as sleep } from "node:timers/promises"
import { messageOf } from "../../../services/Errors.ts"
import type { Agent, DshContext } from "../../dsh.ts"
import { runningJobs } from "../exec/host.ts"
import { parentOf, workingChildren } from "../../family.ts"
import { goalContext, isPursuingGoal } from "./host.ts"
import { isWaitingCall } from "./waiting.ts"

const CAP_VARIABLE = "AGENT_RELAY_GOAL_HOLD_SECONDS"
const DEFAULT_CAP_SECONDS = 600
/** A hold depends on jobs, the goal and the inbox, whose events differ between DSH versions, so it polls. */
const POLL_MS = 100

const PROMPT =
  "Waiting for your own command is not idleness, and no reason to call a goal blocked or complete. While one runs, " +
  "do other useful work, poll it with write_stdin and a long yield_time_ms, or end your reply: you are told when it " +
  "exits, and the next goal round is held back meanwhile, as it is for a subagent. Do not sleep, or start it again. " +
  "Stop servers and watchers that you no longer need, since they hold rounds back too. If you are a subagent, your " +
  "commands cannot outlive you: poll a long one until it exits, and stop the rest before your last reply, which they delay."

function capMs(): number {
  const seconds = Number(process.env[CAP_VARIABLE] || DEFAULT_CAP_SECONDS)
  if (seconds >= 0 && Number.isFinite(seconds)) return seconds * 1000
  console.warn(`codex-mode: ${CAP_VARIABLE} must be a number of seconds, 0 or more. Using ${DEFAULT_CAP_SECONDS}.`)
  return DEFAULT_CAP_SECONDS * 1000
}

/**
 * Keeps a turn open while its agent waits. As soon as a turn ends, DSH starts the next goal round,
 * or disposes of a subagent and its jobs.
 */
export function holdGoalRounds(ctx: DshContext): void {
  const cap = capMs()
  const hasWorked = new WeakSet<Agent>()
  const outlastedCap = new WeakMap<Agent, ReadonlyArray<string>>()
  let isUnloaded = false

  function awaitedBy(agent: Agent): Array<string> {
    if (isPursuingGoal(ctx, agent)) return [...runningJobs(ctx, agent), ...workingChildren(ctx, agent)]
    return parentOf(agent) === undefined ? [] : runningJobs(ctx, agent)
  }

  async function hold(agent: Agent, signal: AbortSignal): Promise<void> {
    // A job that outlasted the cap may be a server. It delays no agent that is getting work done beside it.
    const ignored = hasWorked.delete(agent) ? (outlastedCap.get(agent) ?? []) : []
    const isWaiting = (): boolean =>
      agent.inbox.nextStep.length + agent.inbox.nextTurn.length === 0 &&
      awaitedBy(agent).some((id) => !ignored.includes(id))
    const deadline = performance.now() + cap
    for (;;) {
      if (isUnloaded || signal.aborted || !isWaiting()) return
      if (performance.now() >= deadline) return void outlastedCap.set(agent, awaitedBy(agent))
      await sleep(POLL_MS)
    }
  }

  ctx.effect(() => () => void (isUnloaded = true))
  ctx.on("tools/execute", ({ agent, name, arguments: args }, next) => {
    if (agent && !isWaitingCall(name, args)) hasWorked.add(agent)
    return next()
  })
  goalContext(ctx).on("agent/turn-stopping", ({ agent, signal }) =>
    hold(agent, signal).catch((error) =>
      console.warn(`codex-mode: a waiting turn was not held open: ${messageOf(error)}`),
    ),
  )
  ctx.inject(["systemPrompt"], (scoped) => {
    goalContext(scoped).get("systemPrompt")?.section({ name: "codex:waiting", order: 107, text: PROMPT })
  })
}

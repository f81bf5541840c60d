import { setTimeout as sleep } from "node:timers/promises"
import { messageOf } from "../../../services/Errors.ts"
import { jobsOf, pursuedGoal } from "../../background.ts"
import type { Agent, DshContext } from "../../dsh.ts"
import { parentOf, workingChildren } from "../../family.ts"
import { promptContext } from "./host.ts"
import { isWaitingCall } from "./waiting.ts"

const CAP_VARIABLE = "AGENT_RELAY_GOAL_HOLD_SECONDS"
const DEFAULT_CAP_SECONDS = 600
/** A hold depends on jobs, the goal and the inbox, whose events differ between DSH versions, so it polls. */
const POLL_MS = 100

const PROMPT =
  "Waiting for your own command is not idleness, and no reason to call a goal blocked or complete. While one runs, " +
  "do other useful work, poll it with write_stdin and a long yield_time_ms, or end your reply: you are told when it " +
  "exits, and the next goal round is held back meanwhile, as it is for a subagent. Do not sleep, or start it again. " +
  "A task that another agent relayed stays open while you wait, and the last reply that you give for it is its whole answer. " +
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
  /** Another agent waits for the end of such a turn, where a person would have read its text already. */
  const inRelayedTurn = new Set<string>()
  let isUnloaded = false

  function awaitedBy(agent: Agent): Array<string> {
    const jobs = jobsOf(ctx, agent).flatMap(({ id, isRunning }) => (isRunning ? id : []))
    if (pursuedGoal(ctx, agent)) return inRelayedTurn.has(agent.id) ? [] : [...jobs, ...workingChildren(ctx, agent)]
    return parentOf(agent) === undefined ? [] : jobs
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
  ctx.on("session/event", ({ header }, event) => {
    if (event.type === "user/message" && event.data.source.senderSessionId?.startsWith("relay:"))
      inRelayedTurn.add(header.id)
    if (event.type === "turn/end") inRelayedTurn.delete(header.id)
  })
  ctx.on("tools/execute", ({ agent, name, arguments: args }, next) => {
    if (agent && !isWaitingCall(name, args)) hasWorked.add(agent)
    return next()
  })
  ctx.on("agent/turn-stopping", ({ agent, signal }) =>
    hold(agent, signal).catch((error) =>
      console.warn(`codex-mode: a waiting turn was not held open: ${messageOf(error)}`),
    ),
  )
  ctx.inject(["systemPrompt"], (scoped) => {
    promptContext(scoped).get("systemPrompt")?.section({ name: "codex:waiting", order: 107, text: PROMPT })
  })
}

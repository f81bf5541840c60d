import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { makeListeners, until } from "../programs/listeners.ts"
import { messageOf } from "../services/Errors.ts"
import {
  type AttemptRef,
  type CallRef,
  type Conversation,
  Cut,
  type Finding,
  Gone,
  type Input,
  type Observer,
  Unreachable,
  Withdrawn,
} from "../services/Harness.ts"
import type { Turn } from "../services/Turn.ts"
import { ARCHIVED, call, checkDirectory, isArchived, listen, readLog, relayedMessage, wake } from "./adapter.ts"
import { pursuedGoal } from "./background.ts"
import type { Agent, DshContext } from "./dsh.ts"
import type { GoalPauses } from "./goalPauses.ts"
import { routePrompts } from "./prompts.ts"
import { type ToolResults, wasLost } from "./toolResults.ts"
import { makeTurnGate } from "./turnGate.ts"
import { sightingOf } from "./sessionWatch.ts"
import { followSession } from "./sessionActivity.ts"

const RECHECK_MS = 5000
/** DSH gives a shutdown five seconds. A host that is still here after that was not shutting down. */
const SHUTDOWN_WINDOW_MS = 5500

const CLOSED = "The DSH session closed."

const isPending = ({ inbox }: Agent, id: string): boolean =>
  [...inbox.nextTurn, ...inbox.nextStep].some((message) => message.id === id)

/** What all the sessions of one DSH process have in common. */
export interface Shared {
  readonly results: ToolResults
  readonly goalPauses: GoalPauses
  readonly isSession: (id: string) => boolean
  readonly decide: Observer["decide"]
}

export const openSession = Effect.fnUntraced(function* (
  ctx: DshContext,
  id: string,
  cwd: string | null,
  { results, goalPauses, isSession, decide }: Shared,
): Effect.fn.Return<Conversation, never, Scope.Scope> {
  const changes = makeListeners()
  const { heard, stored, look } = yield* followSession(ctx, id, isSession, changes.emit)
  const gate = yield* makeTurnGate(ctx, id, isSession)
  yield* routePrompts(ctx, id, heard, decide)
  let submitted: { readonly id: string; discarded: boolean } | undefined

  const onAgent = ({ agent }: { agent: Agent }): void => {
    if (agent.id === id || agent.session.header.parentSession === id) changes.emit()
  }
  yield* listen(ctx, "agent/status", onAgent)
  yield* listen(ctx, "agent/disposed", onAgent)
  yield* listen(ctx, "agent/inbox/discarded", ({ agent, message }) => {
    if (message.id === submitted?.id) submitted.discarded = true
    onAgent({ agent })
  })
  yield* goalPauses.subscribe((agent) => onAgent({ agent }))

  const when = <A, E>(probe: Effect.Effect<A | undefined, E>): Effect.Effect<A, E> =>
    until(changes.subscribe, RECHECK_MS, probe)
  const isLive = (agent: Agent): boolean => ctx.agents.get(id) === agent
  const flush = (agent: Agent): Effect.Effect<unknown, Unreachable> =>
    call("save the session", () => ctx.sessions.flush(agent.session))

  const ready = Effect.fnUntraced(function* (mode: Input["mode"]) {
    if (mode === "quiet") return sightingOf(ctx, yield* gate.nextTurn)
    if (isArchived(ctx, id)) return yield* new Gone({ message: ARCHIVED })
    yield* checkDirectory(ctx, cwd)
    const agent = yield* wake(ctx, id)
    const isFree = (): boolean => agent.status === "idle" || goalPauses.has(agent) || !isLive(agent)
    if (mode === "followup" && !isFree()) {
      yield* when(Effect.sync(() => isFree() || undefined))
      yield* checkDirectory(ctx, cwd)
    }
    return isLive(agent) ? sightingOf(ctx, agent) : yield* new Unreachable({ message: CLOSED })
  })

  /** `dropped` means that the agent went idle without taking the message in, and no longer holds it. */
  const fateOf = (agent: Agent, sent: { readonly id: string; discarded: boolean }) =>
    when(
      Effect.gen(function* () {
        if (sent.discarded && !isPending(agent, sent.id) && !heard.turnWith(sent.id)) {
          // A shutdown discards pending input exactly as a person's removal does.
          yield* Effect.sleep(SHUTDOWN_WINDOW_MS)
          if (isLive(agent) && !heard.turnWith(sent.id)) return "withdrawn"
        }
        if (heard.turnWith(sent.id)) return "received"
        if (!isLive(agent)) return "closed"
        if (agent.status === "running") return undefined
        // A turn that is stopped or fails parks the input behind it.
        agent.inbox.remove(sent.id)
        return "dropped"
      }),
    )

  const submit = Effect.fnUntraced(function* (input: Input): Effect.fn.Return<void, Unreachable | Cut | Withdrawn> {
    const agent = ctx.agents.get(id)
    if (agent === undefined) return yield* new Unreachable({ message: CLOSED })
    const message = relayedMessage(input)
    const sent = (submitted = { id: input.id, discarded: false })
    if (input.mode === "quiet") {
      if (!gate.join(message))
        return yield* new Unreachable({ message: "It goes along with the recipient's next turn." })
    } else {
      const mode = input.mode
      yield* Effect.try({
        try: () => agent[mode](message),
        catch: (error) => new Cut({ message: `DSH refused the message: ${messageOf(error)}` }),
      })
    }
    const fate = yield* fateOf(agent, sent)
    if (fate === "closed") return yield* new Cut({ message: CLOSED })
    yield* Effect.mapError(flush(agent), ({ message }) => new Cut({ message }))
    if (fate === "withdrawn") return yield* new Withdrawn({ message: "Its user removed it." })
    if (fate === "dropped") {
      const cause = heard.current.end?.cause
      yield* new Unreachable({
        message: `The session's turn ended before it took the message in${cause ? ` (${cause})` : ""}. It will be sent again.`,
      })
    }
  })

  const find = Effect.fnUntraced(
    function* (attempt: AttemptRef): Effect.fn.Return<Finding, Unreachable | Gone> {
      if (ctx.get("sessionQuery") === undefined) return "unknowable"
      const agent = yield* wake(ctx, id)
      // A crash can leave it parked in the inbox, from where the next wake would run it.
      const removed = agent.inbox.remove(attempt.id)
      let present = (yield* stored).turnWith(attempt.id) !== undefined
      // A running turn may have claimed it and not yet logged it.
      if (!present && !removed) {
        yield* when(
          Effect.sync(() => heard.turnWith(attempt.id) ?? (agent.status === "idle" || !isLive(agent) || undefined)),
        )
        present = heard.turnWith(attempt.id) !== undefined
      }
      if (!isLive(agent)) return "undecided"
      yield* flush(agent)
      return present ? "present" : "absent"
    },
    Effect.catchTag("Gone", () => Effect.succeed("unknowable" as const)),
  )

  const interrupt = (turn: Turn): Effect.Effect<void> =>
    Effect.sync(() => {
      const { id: turnId = turn.id, end, inputs } = heard.current
      if (turnId === turn.id && !end && inputs.length <= turn.inputs.length)
        ctx.agents.get(id)?.cancel({ kind: "user" }, { keepInbox: true })
    })

  const pauseGoal = call("pause the goal", async () => {
    const agent = ctx.agents.get(id)
    const goal = agent && pursuedGoal(ctx, agent)
    if (agent && goal) ctx.get("goals")?.pause(agent, { id: goal.id, revision: goal.revision })
  })

  const lostResult = ({ callId }: CallRef): Effect.Effect<boolean, Unreachable> =>
    when(
      Effect.gen(function* () {
        const agent = ctx.agents.get(id)
        const arrived = results.heard(id, callId)
        if (arrived === "pending" && agent?.status === "running") return undefined
        const lost = arrived === "succeeded" ? false : wasLost(yield* readLog(ctx, id), callId)
        if (lost === undefined && agent?.status === "running") return undefined
        if (agent !== undefined) yield* flush(agent)
        return lost ?? true
      }),
    ).pipe(Effect.catchTag("Gone", () => Effect.succeed(false)))

  const { subscribe } = changes
  return { ready, submit, find, look, subscribe, lostResult, interrupt, pauseGoal, setNotes: gate.setNotes }
})

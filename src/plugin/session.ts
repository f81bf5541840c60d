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
  type Turn,
  Unreachable,
  Withdrawn,
} from "../services/Harness.ts"
import { ARCHIVED, call, isArchived, listen, readLog, relayedMessage, wake } from "./adapter.ts"
import type { Agent, DshContext } from "./dsh.ts"
import { routePrompts } from "./prompts.ts"
import { type ToolResults, wasLost } from "./toolResults.ts"
import { makeTurnGate } from "./turnGate.ts"
import { sightingOf } from "./sessionWatch.ts"
import { type LoggedTurn, relaysAttempt, type TurnLog } from "./TurnLog.ts"

const RECHECK_MS = 5000
/** DSH gives a shutdown five seconds. A host that is still here after that was not shutting down. */
const SHUTDOWN_WINDOW_MS = 5500

const CLOSED = "The DSH session closed."

const isPending = ({ inbox }: Agent, id: string): boolean =>
  [...inbox.nextTurn, ...inbox.nextStep].some((message) => message.id === id)

export const openSession = Effect.fnUntraced(function* (
  ctx: DshContext,
  id: string,
  newTurnLog: (limit?: number) => TurnLog,
  results: ToolResults,
  decide: Observer["decide"],
): Effect.fn.Return<Conversation, never, Scope.Scope> {
  const changes = makeListeners()
  const heard = newTurnLog()
  const gate = yield* makeTurnGate(ctx, id)
  yield* routePrompts(ctx, id, heard, decide)
  let submitted: { readonly id: string; discarded: boolean } | undefined

  const onAgent = ({ agent }: { agent: Agent }): void => {
    if (agent.id === id) changes.emit()
  }
  yield* listen(ctx, "agent/status", onAgent)
  yield* listen(ctx, "agent/disposed", onAgent)
  yield* listen(ctx, "agent/inbox/discarded", ({ agent, message }) => {
    if (message.id === submitted?.id) submitted.discarded = true
    onAgent({ agent })
  })
  yield* listen(ctx, "session/event", ({ header }, event) => {
    if (header.id === id && (heard.add(event) || event.type === "tool/result")) changes.emit()
  })

  const when = <A, E>(probe: Effect.Effect<A | undefined, E>): Effect.Effect<A, E> =>
    until(changes.subscribe, RECHECK_MS, probe)
  const isLive = (agent: Agent): boolean => ctx.agents.get(id) === agent
  const flush = (agent: Agent): Effect.Effect<unknown, Unreachable> =>
    call("save the session", () => ctx.sessions.flush(agent.session))

  const storedTurn = (attemptId: string): Effect.Effect<LoggedTurn | undefined, Unreachable | Gone> =>
    Effect.map(readLog(ctx, id), (events) => {
      const log = newTurnLog(Infinity)
      for (const event of events) log.add(event)
      return log.turnWith(attemptId)
    })

  const ready = Effect.fnUntraced(function* (mode: Input["mode"]) {
    if (mode === "quiet") return sightingOf(ctx, yield* gate.nextTurn)
    if (isArchived(ctx, id)) return yield* new Gone({ message: ARCHIVED })
    const agent = yield* wake(ctx, id)
    if (mode === "followup") yield* when(Effect.sync(() => agent.status === "idle" || !isLive(agent) || undefined))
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
      let present = (yield* storedTurn(attempt.id)) !== undefined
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

  const outcome = Effect.fnUntraced(
    function* (attempt: AttemptRef): Effect.fn.Return<Turn, Unreachable | Gone> {
      const probe = Effect.gen(function* () {
        const live = heard.turnWith(attempt.id)
        const isRunning = ctx.agents.get(id)?.status === "running"
        if (live?.whole && (live.end || isRunning)) return live.end && live
        // A turn whose start was not heard is read from the log, once now and again when a turn has ended.
        if (isRunning && seen === heard.turns.findLast((turn) => turn.end)) return undefined
        seen = heard.turns.findLast((turn) => turn.end)
        const stored = yield* storedTurn(attempt.id)
        return stored === undefined
          ? yield* new Gone({ message: "its turn is not in the session's log" })
          : stored.end || !isRunning
            ? stored
            : undefined
      })
      let seen: LoggedTurn | undefined | null = null
      const { end = { status: "interrupted" }, finalText, inputs } = yield* when(probe)
      return { ...end, finalText, sharedWith: inputs.filter((input) => input !== attempt.id) }
    },
    Effect.catchTag("Gone", ({ message }) =>
      Effect.succeed<Turn>({ status: "interrupted", cause: message, finalText: "", sharedWith: [] }),
    ),
  )

  const interrupt = Effect.fnUntraced(function* (attempt: AttemptRef) {
    const live = heard.turnWith(attempt.id)
    const turn = live?.whole
      ? live
      : yield* Effect.catchTag(storedTurn(attempt.id), "Gone", () => Effect.succeed(undefined))
    if (turn === undefined || turn.end) return "stopped" as const
    if (relaysAttempt(turn) !== attempt.id) return "shared" as const
    ctx.agents.get(id)?.cancel({ kind: "user" }, { keepInbox: true })
    return "stopped" as const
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

  const turnEnd = Effect.fnUntraced(function* () {
    const turn = heard.current
    yield* when(Effect.sync(() => turn.end ?? (ctx.agents.get(id)?.status !== "running" || undefined)))
  })

  return { ready, submit, find, outcome, lostResult, turnEnd, interrupt }
})

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Gone, Marks, Unreachable } from "../services/Harness.ts"
import type { Activity, Turn } from "../services/Turn.ts"
import { listen, readLog } from "./adapter.ts"
import { type Work, workOf } from "./background.ts"
import type { DshContext } from "./dsh.ts"
import { hasAttempt, type LoggedTurn, TurnLog } from "./TurnLog.ts"

export interface SessionActivity {
  /** The turns since the session was opened here. */
  readonly heard: TurnLog
  readonly stored: Effect.Effect<TurnLog, Unreachable | Gone>
  readonly look: (marks: Marks) => Effect.Effect<Activity, Unreachable>
}

const isMarkedBy = ({ attempts, turnIds }: Marks, turn: LoggedTurn): boolean =>
  turnIds.includes(turn.id ?? "") || attempts.some(({ id }) => hasAttempt(turn, id))

/** Follows one session's turns, and the work that each of them starts. `onChange` is called from DSH's own listeners. */
export const followSession = Effect.fnUntraced(function* (
  ctx: DshContext,
  id: string,
  isSession: (id: string) => boolean,
  onChange: () => void,
): Effect.fn.Return<SessionActivity, never, Scope.Scope> {
  const heard = new TurnLog(isSession)
  /** No log says which turn a job or a subagent belongs to, so the work is compared at each turn's start and end. */
  const startedIn = new WeakMap<LoggedTurn, Map<string, Work>>()
  let workAtStart = new Set<string>()
  let cached: TurnLog | undefined
  const work = (): Array<Work> => workOf(ctx, ctx.agents.get(id))

  yield* listen(ctx, "session/event", ({ header }, event) => {
    if (header.id !== id) return
    const hasChanged = heard.add(event)
    if (event.type === "turn/start") {
      workAtStart = new Set(work().map((each) => each.id))
      startedIn.set(heard.current, new Map())
    }
    const started = event.type === "tool/result" || event.type === "turn/end" ? startedIn.get(heard.current) : undefined
    for (const [key, each] of started ?? []) started?.set(key, { ...each, isRunning: false })
    for (const each of started ? work() : []) if (!workAtStart.has(each.id)) started?.set(each.id, each)
    if (hasChanged || event.type === "turn/start") cached = undefined
    if (hasChanged || event.type === "tool/result") onChange()
  })

  const stored = Effect.map(
    Effect.suspend(() => readLog(ctx, id)),
    (events) => {
      const log = new TurnLog(isSession, Infinity)
      for (const event of events) log.add(event)
      return log
    },
  )

  const isHeard = ({ attempts, turnIds }: Marks): boolean =>
    attempts.every((attempt) => heard.turnWith(attempt.id)?.id !== undefined) &&
    turnIds.every((turnId) => heard.turns.some((turn) => turn.id === turnId))

  const look = Effect.fnUntraced(function* (marks: Marks) {
    let log = ctx.agents.get(id) && isHeard(marks) ? heard : cached
    while (log === undefined) {
      // An event that comes during the read empties the cache again.
      const placeholder = (cached = new TurnLog(isSession))
      const read = yield* stored.pipe(
        Effect.catchTag("Gone", () => Effect.succeed(placeholder)),
        Effect.onError(() => Effect.sync(() => (cached = undefined))),
      )
      log = cached &&= read
    }
    const running = work().filter(({ isRunning }) => isRunning)
    const first = log.turns.findIndex((turn) => isMarkedBy(marks, turn))
    const logged = log.turns.slice(first < 0 ? -1 : first)
    const turns = logged.flatMap((turn, index): Turn | Array<never> => {
      if (turn.id === undefined) return []
      const live = heard.turns.find((other) => other.id === turn.id)
      const started = live && startedIn.get(live)
      const isRunning = index === logged.length - 1 && ctx.agents.get(id)?.status === "running"
      // What reported back in a later turn was running too.
      const guessed = (): Turn["started"] => [
        ...running.map(({ isRunning: open, ...each }) => ({ ...each, open })),
        ...logged
          .slice(index + 1)
          .flatMap(({ inputs }) => inputs)
          .flatMap((input) =>
            input._tag === "Background" ? { id: input.id, kind: "command" as const, label: input.id, open: true } : [],
          ),
      ]
      return {
        id: turn.id,
        ...(turn.end ?? { status: isRunning ? "running" : "interrupted" }),
        inputs: [...turn.inputs],
        results: [...turn.results],
        steps: (live ?? (isRunning ? heard.current : turn)).steps,
        started: started ? [...started.values()].map(({ isRunning: open, ...each }) => ({ ...each, open })) : guessed(),
        isGuessed: started === undefined,
      }
    })
    return { turns, running: running.map((each) => each.id) }
  })

  return { heard, stored, look }
})

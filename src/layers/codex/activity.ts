import * as Effect from "effect/Effect"
import { monotonicNow } from "../../programs/time.ts"
import type { Marks } from "../../services/Harness.ts"
import type { Activity, Background, Turn as TurnFacts } from "../../services/Turn.ts"
import { latestTurn, turnsFrom } from "./history.ts"
import type { Link } from "./Link.ts"
import { load, type LoadError } from "./loading.ts"
import { type Goal, textInput, type Turn } from "./protocol.ts"
import type { RpcError } from "./rpc.ts"
import type { TrackedThread } from "./TrackedThread.ts"
import { factsOf, goalId, inputOf, joinContinuations } from "./turnFacts.ts"
import { NUDGE_SUFFIX, type TurnRecord } from "./turns.ts"

/** How long a restarted daemon may take to go on with a turn that it cut, or a nudge to start its turn. */
const CONTINUATION_MS = 1500
const SETTLING_MS = 50
const MAX_REREADS = 3

const NUDGE = "[Agent Relay] Your turn ended just as the relayed message above arrived. Read it now."

/** An older Codex lacks these calls, and a thread that is not loaded has nothing running. */
const orNone = <A>(request: Effect.Effect<A, RpcError>, none: A): Effect.Effect<A, RpcError> =>
  Effect.catchTag(request, "Refused", () => Effect.succeed(none))

export const runningCommands = (link: Link, threadId: string): Effect.Effect<Array<Background>, RpcError> =>
  Effect.map(
    orNone(link.request("thread/backgroundTerminals/list", { threadId, limit: 100 }), { data: [] }),
    ({ data }) => data.map(({ itemId, command }) => ({ id: itemId, kind: "command", label: command })),
  )

export const goalOf = (link: Link, threadId: string): Effect.Effect<Goal | undefined, RpcError> =>
  Effect.map(orNone(link.request("thread/goal/get", { threadId }), {}), ({ goal }) => goal ?? undefined)

const asRunning = ({ id, inputs, steps }: TurnRecord): TurnFacts => ({
  id,
  status: "running",
  inputs: inputs.map(inputOf),
  steps,
  results: [],
  started: [],
  isGuessed: false,
})

/** Most looks come while the one turn that matters is running, and need no request. */
const fromHearsay = (thread: TrackedThread, { attempts, turnIds }: Marks): Activity | undefined => {
  const heard = [...thread.turns.values()].at(-1)
  const isEnough = turnIds.length === 0 && attempts.length > 0 && attempts.every(({ id }) => heard?.inputs.includes(id))
  return thread.isActive && heard?.whole && heard.status === "inProgress" && isEnough
    ? { turns: [asRunning(heard)], running: [] }
    : undefined
}

const markedTurns = (
  link: Link,
  threadId: string,
  { attempts, turnIds, since }: Marks,
): Effect.Effect<Array<Turn>, RpcError> => {
  const unmet = new Set([...turnIds, ...attempts.map(({ id }) => id)])
  const isLastMarked = ({ id, items }: Turn): boolean => {
    for (const mark of [id, ...items.map(({ clientId }) => clientId ?? "")]) unmet.delete(mark)
    return unmet.size === 0
  }
  return Effect.map(turnsFrom(link, threadId, since, isLastMarked, "all"), joinContinuations)
}

/** Makes the function that looks at one thread, again and again. */
export const makeLook = (): ((link: Link, threadId: string, marks: Marks) => Effect.Effect<Activity, LoadError>) => {
  /** The last turn that looked as if it had ended but may yet go on, and since when. */
  let inDoubt: { readonly turnId: string; readonly since: number } | undefined

  const mayGoOn = Effect.fnUntraced(function* (link: Link, thread: TrackedThread, turn: Turn, { attempts }: Marks) {
    const last = turn.items.at(-1)
    // Codex can store a steer that comes as the turn ends, or during a `!command`, and never call the model for it.
    const unread =
      turn.status === "completed" && attempts.find(({ id, mode }) => id === last?.clientId && mode === "steer")
    const wasCut = turn.status === "interrupted" && thread.turns.get(turn.id)?.status !== "interrupted"
    // Another process's running turn reads as interrupted here.
    if (wasCut && !thread.isLoaded) return true
    if (!unread && !wasCut) return false
    const now = yield* monotonicNow
    if (inDoubt?.turnId !== turn.id) {
      inDoubt = { turnId: turn.id, since: now }
      const clientUserMessageId = `${last?.clientId}${NUDGE_SUFFIX}`
      if (unread && !thread.isActive)
        yield* link.request("thread/queue/add", { threadId: thread.id, input: textInput(NUDGE), clientUserMessageId })
    }
    return now - inDoubt.since < CONTINUATION_MS
  })

  return Effect.fnUntraced(function* (link, threadId, marks) {
    const thread = link.table.get(threadId)
    // The history of an archived thread can still be read.
    const isGone = yield* load(link, threadId).pipe(
      Effect.as(false),
      Effect.catchTag("Gone", () => Effect.succeed(true)),
    )
    for (let reads = 1; ; reads++) {
      const heard = fromHearsay(thread, marks)
      if (heard !== undefined) return heard
      const { version } = thread
      // Work is read before the turns, so that work which has ended is never seen without the turn that ended it.
      const [commands, goal] = marks.hasTasks
        ? yield* Effect.all([runningCommands(link, threadId), goalOf(link, threadId)], { concurrency: 2 })
        : [[], undefined]
      const history = markedTurns(link, threadId, marks)
      const turns = yield* isGone ? orNone(history, []) : history
      if (thread.version !== version && reads < MAX_REREADS) continue

      const latest = turns.at(-1)
      const goesOn = latest !== undefined && !isGone && (yield* mayGoOn(link, thread, latest, marks))
      // The status changes a moment before the history does, and nothing announces that no continuation came.
      const isSettling = goesOn
        ? thread.isLoaded
        : latest?.status === "inProgress" && !thread.isActive && reads < MAX_REREADS
      if (isSettling) {
        yield* Effect.sleep(goesOn ? 5 * SETTLING_MS : SETTLING_MS)
        continue
      }
      const facts = turns.map((turn) =>
        factsOf(goesOn && turn === latest ? { ...turn, status: "inProgress" } : turn, {
          goal,
          commands,
          heard: thread.turns,
        }),
      )
      const subagents = [...link.table.threads.values()].flatMap((other) => (other.isActive ? other.id : []))
      const goals = goal?.status === "active" ? [goalId(goal)] : []
      return { turns: facts, running: [...commands.map(({ id }) => id), ...subagents, ...goals] }
    }
  })
}

/** A continuation has an id of its own, so the turn to stop is the latest, provided that it has no input that was not seen. */
export const interrupt = Effect.fnUntraced(function* (link: Link, threadId: string, seen: TurnFacts) {
  const heard = [...link.table.get(threadId).turns.values()].at(-1)
  const latest = heard?.whole ? heard : yield* latestTurn(link, threadId)
  if (latest?.status !== "inProgress") return
  const known = seen.inputs.flatMap((input) => (input._tag === "Relayed" ? input.attemptId : []))
  const isUnseen = (input: string): boolean => !known.some((id) => input.startsWith(id))
  if (
    "inputs" in latest
      ? latest.inputs.some(isUnseen)
      : latest.id !== seen.id && latest.items.some(({ type }) => type === "userMessage")
  )
    return
  yield* orNone(link.request("turn/interrupt", { threadId, turnId: latest.id }), undefined)
})

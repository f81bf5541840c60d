import * as Effect from "effect/Effect"
import type { AttemptRef, CallRef, Finding, Turn } from "../../services/Harness.ts"
import { continuedTurn, turnInHistory, turnsFrom } from "./history.ts"
import { type Link, readThread, watching } from "./Link.ts"
import { load, type LoadError } from "./loading.ts"
import { textInput } from "./protocol.ts"
import { expecting, follow, listQueue, LIVE_GRACE_MS, SETTLED_GRACE_MS } from "./receipt.ts"
import type { TrackedThread } from "./TrackedThread.ts"
import { isOurs, type TurnRecord } from "./turns.ts"

// What became of an attempt: whether it arrived, and how its turn ended.

/** How long a restarted daemon may take to go on with a turn that it cut. */
const CONTINUATION_MS = 1500

const NUDGE = "[Agent Relay] Your turn ended just as the relayed message above arrived. Read it now."

const toTurn = ({ status, error, finalText, inputs }: TurnRecord, id: string): Turn => ({
  status: status === "completed" || status === "failed" ? status : "interrupted",
  cause: error,
  finalText,
  sharedWith: inputs.filter((input) => input !== id),
})

/** Tells, look after look, whether a turn from the history has ended for good. */
const makeEndCheck = (thread: TrackedThread): ((turn: TurnRecord) => Effect.Effect<boolean>) => {
  let waitedForContinuation = false
  return Effect.fnUntraced(function* ({ status }) {
    // Another process's running turn reads as interrupted here.
    if (status === "inProgress" || (status === "interrupted" && !thread.isLoaded)) return false
    if (status !== "interrupted" || waitedForContinuation) return true
    waitedForContinuation = true
    yield* Effect.sleep(CONTINUATION_MS)
    thread.changes.emit()
    return false
  })
}

export const find = Effect.fnUntraced(function* (
  link: Link,
  attempt: AttemptRef,
): Effect.fn.Return<Finding, LoadError> {
  const thread = link.table.get(attempt.nativeId)
  const known = yield* Effect.result(readThread(link, thread.id))
  if (known._tag === "Failure" && !known.failure.message.includes("not loaded")) return yield* known.failure
  if (known._tag === "Failure" || (thread.info?.ephemeral && !thread.subscribed)) return "unknowable"
  // With the thread unloaded and the entry not in its queue, nothing is on its way in.
  const isSettled = !thread.isLoaded && (yield* Effect.orElseSucceed(listQueue(link, thread.id), () => [])).length === 0
  const options = { graceMs: isSettled ? SETTLED_GRACE_MS : LIVE_GRACE_MS, justSent: false }
  return yield* expecting(thread, follow(link, thread, attempt, options)).pipe(
    Effect.map((fate): Finding => (fate === "present" ? fate : fate === "foreign" ? "undecided" : "absent")),
    // An archived thread's history can be read, but not its queue.
    Effect.catchTag("Gone", () =>
      Effect.map(turnInHistory(link, attempt), (turn): Finding => (turn ? "present" : "undecided")),
    ),
  )
})

export const outcome: (link: Link, attempt: AttemptRef) => Effect.Effect<Turn, LoadError> = Effect.fnUntraced(
  function* (link: Link, attempt: AttemptRef): Effect.fn.Return<Turn, LoadError> {
    const thread = link.table.get(attempt.nativeId)
    const lost: Turn = {
      status: "interrupted",
      cause: "its Codex thread is no longer there",
      finalText: "",
      sharedWith: [],
    }
    const hasEnded = makeEndCheck(thread)

    const probe = Effect.gen(function* () {
      const heard = thread.turnWith(attempt.id)
      if (heard?.whole && heard.status !== "inProgress") return toTurn(heard, attempt.id)
      if (heard?.status === "inProgress" && thread.isActive) return undefined
      // The status changes a moment before the turn's end is announced.
      if (heard?.whole && (yield* Effect.as(Effect.sleep(50), heard)).status !== "inProgress")
        return toTurn(heard, attempt.id)
      yield* load(link, thread.id)
      if (thread.info?.ephemeral)
        return heard && !thread.isActive ? toTurn({ ...heard, status: "completed" }, attempt.id) : lost
      const turn = yield* turnInHistory(link, attempt)
      if (turn === undefined) return { ...lost, cause: "the turn is no longer in the thread's history" }
      return (yield* hasEnded(turn)) ? toTurn(turn, attempt.id) : undefined
    })
    const turn = yield* Effect.catchTag(watching(link, thread, probe), "Gone", () => Effect.succeed(lost))

    // Older versions of Codex store a steer that comes as the turn ends, and never call the model for it.
    const heard = thread.turnWith(attempt.id)
    const isUnread = heard?.status === "completed" && heard.endsWithInput && heard.inputs.indexOf(attempt.id) > 0
    if (attempt.mode !== "steer" || !isUnread || thread.isActive || thread.info?.ephemeral) return turn
    const nudge: AttemptRef = { ...attempt, id: `${attempt.id}-nudge`, mode: "followup" }
    yield* link.request("thread/queue/add", {
      threadId: thread.id,
      input: textInput(NUDGE),
      clientUserMessageId: nudge.id,
    })
    const fate = yield* follow(link, thread, nudge, { graceMs: LIVE_GRACE_MS, justSent: true })
    return fate === "present" ? yield* outcome(link, nudge) : turn
  },
)

export const interrupt = Effect.fnUntraced(function* (link: Link, attempt: AttemptRef) {
  const thread = link.table.get(attempt.nativeId)
  const heard = thread.turnWith(attempt.id)
  const turn = heard?.whole ? heard : yield* turnInHistory(link, attempt)
  if (turn?.status !== "inProgress") return "stopped" as const
  if (turn.inputs[0] !== attempt.id || !turn.inputs.every(isOurs)) return "shared" as const
  yield* link.request("turn/interrupt", { threadId: thread.id, turnId: turn.id })
  return "stopped" as const
})

export const turnEnd = (link: Link, { callId, nativeId, createdAt }: CallRef): Effect.Effect<void, LoadError> => {
  const thread = link.table.get(nativeId)
  const [turnId] = callId.split(" ", 1)
  const hasEnded = makeEndCheck(thread)
  const probe = Effect.gen(function* () {
    yield* load(link, nativeId)
    if (thread.info?.ephemeral) return !thread.isActive || undefined
    const turn = yield* continuedTurn(link, nativeId, createdAt, ({ id }) => id === turnId)
    return turn === undefined || (yield* hasEnded(turn)) || undefined
  })
  return Effect.asVoid(Effect.catchTag(watching(link, thread, probe), "Gone", () => Effect.void))
}

/** A call that is still pending has no item, and one that was cut never gets one. */
export const lostResult = (link: Link, { callId, nativeId, createdAt }: CallRef): Effect.Effect<boolean, LoadError> => {
  const thread = link.table.get(nativeId)
  const [turnId, itemId] = callId.split(" ", 2)
  const probe = Effect.gen(function* () {
    yield* load(link, nativeId)
    if (thread.info?.ephemeral) return false
    const [turn] = yield* turnsFrom(link, nativeId, createdAt, ({ id }) => id === turnId)
    const item = turn?.items.find(({ id }) => id === itemId)
    if (item !== undefined) return item.status === "failed"
    return turn?.status === "inProgress" ? undefined : turn?.status === "interrupted" && thread.isLoaded
  })
  return Effect.catchTag(watching(link, thread, probe), "Gone", () => Effect.succeed(false))
}

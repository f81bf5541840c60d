import * as Effect from "effect/Effect"
import { randomUUID } from "node:crypto"
import { refuse } from "../../services/Errors.ts"
import { Journal, type Notices } from "../../services/Journal.ts"
import { CANCELLED, type MessageRecord, type Posted } from "../../services/Message.ts"
import { DEFAULT_WAIT_MS, type Result } from "../../services/Operations.ts"
import { fittedOne, pageBytes } from "../fitting.ts"
import { holdOf } from "../guards.ts"
import { cancellationOf } from "../notices.ts"
import { postOne } from "../posting.ts"
import { unreachableBecause, world, type World } from "../presence.ts"
import { headerView } from "../views.ts"
import { gateOf, type Handler, isOperator, traceableCall, visibleMessage } from "./Handler.ts"

/** Lets the wait's last look at the journal come before the outcome is free to be mailed. */
const WAIT_MARGIN_MS = 2000
const HOLD_RECHECK_MS = 1000
const LATER = "The answer will arrive as a message; do not ask again."

const resultOf = (id: string, { kind, body }: MessageRecord): Result<"ask"> =>
  kind === "failed" ? { id, outcome: "failed", reason: body } : { id, outcome: "answered", answer: body }

/** What to say when the call itself took no outcome. */
const resultWithout = (current: World, task: Posted, outcome: MessageRecord | undefined): Result<"ask"> => {
  const { id } = task
  if (task.outcome === CANCELLED) return { id, outcome: "failed", reason: "The task was cancelled." }
  // A retry, after the caller has read the outcome in its inbox.
  if (outcome?.deliveredBy === "pull") return { ...resultOf(id, outcome), alreadyRead: true }
  if (outcome?.deliveredBy === "push")
    return { id, outcome: "pending", reason: `The answer has arrived as the message ${outcome.id}.` }
  if (outcome?.state === "discarded")
    return { id, outcome: "failed", reason: `The answer, ${outcome.id}, was discarded by ${outcome.settledBy}.` }
  const why = headerView(current, outcome ?? task).waitingFor ?? "The recipient has the task, and has not answered yet."
  return { id, outcome: "pending", reason: `${why} ${LATER}` }
}

export const ask: Handler<"ask"> = Effect.fnUntraced(function* (caller, { timeoutMs = DEFAULT_WAIT_MS, ...letter }) {
  const journal = yield* Journal
  const current = yield* world
  const wait = { id: randomUUID(), host: current.host.id, until: current.now + timeoutMs + WAIT_MARGIN_MS }
  // However the call ends, an outcome that it did not hand over then goes to the asker as mail.
  yield* Effect.addFinalizer(() => Effect.ignore(journal.tasks.endWait(wait.id)))
  const task = yield* postOne(caller, { ...letter, kind: "task" }, timeoutMs > 0 ? wait : undefined)

  const request = {
    gate: () => gateOf(journal.roster, caller),
    answering: task.id,
    batch: `ask-${task.id}`,
    call: traceableCall(caller),
    limit: 1,
    maxBytes: pageBytes(caller),
  }
  const isAway = task.state === "queued" && unreachableBecause(current, current.roster.byKey(task.recipient))
  const deadline = isAway ? current.now : current.now + timeoutMs
  let latest: Posted = task
  for (let waitMs = Infinity; waitMs > 0;) {
    // While the task is queued a guard can still come to hold it, as when loading the worker shows its access.
    const isQueued = latest.state === "queued"
    const isOver = latest.outcome !== null || (isQueued && holdOf(yield* world, latest))
    waitMs = isOver ? 0 : Math.max(0, Math.min(deadline - journal.now(), isQueued ? HOLD_RECHECK_MS : Infinity))
    const [answer] = yield* journal.mail.pull({ ...request, waitMs })
    if (answer !== undefined) return resultOf(task.id, fittedOne(caller.member, answer))
    latest = yield* visibleMessage(caller, task.id)
  }
  const [outcome] = yield* journal.mail.get([latest.outcome ?? ""])
  return resultWithout(yield* world, latest, outcome && fittedOne(caller.member, outcome))
})

export const cancel: Handler<"cancel"> = Effect.fnUntraced(function* (caller, params) {
  const journal = yield* Journal
  const { now } = yield* world
  const { id, kind, sender } = yield* visibleMessage(caller, params.id)
  if (kind !== "task")
    return yield* refuse("invalid_input", `${id} is not a task. To drop a queued message, use discard.`)
  if (sender !== caller.member.key && !isOperator(caller)) {
    return yield* refuse("forbidden", "Only its sender can cancel a task. To turn it down, reply with kind failed.")
  }
  const tellWorker: Notices = (tasks) => tasks.map((task) => cancellationOf(task, "quiet", now))
  return { id, result: yield* journal.tasks.cancel(id, caller.member.id, tellWorker) }
})

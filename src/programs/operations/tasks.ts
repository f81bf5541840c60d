import * as Effect from "effect/Effect"
import { randomUUID } from "node:crypto"
import { refuse } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { Wait } from "../../services/Mailboxes.ts"
import type { TaskEntry } from "../../services/TaskTable.ts"
import { DEFAULT_WAIT_MS, type Result } from "../../services/Operations.ts"
import type { Caller } from "../../services/Relay.ts"
import { isOpen, openStates, type TaskRecord, TaskState } from "../../services/Task.ts"
import { pageBytes } from "../fitting.ts"
import { holdOf } from "../guards.ts"
import { postOne } from "../posting.ts"
import { unreachableBecause, world } from "../presence.ts"
import { cancellation } from "../tasks/decide.ts"
import { taskViews } from "../tasks/taskView.ts"
import { gateOf, type Handler, isOperator, partyOf, type Program, takerOf, visibleMessage } from "./Handler.ts"

const DEFAULT_LIMIT = 50
const MAX_AWAITED = 1000
/** Lets the wait's last look at the journal come before the outcome is free to be mailed. */
const WAIT_MARGIN_MS = 2000
const LATER = "The answer will arrive as a message; do not ask again."

/** However the call ends, an outcome that it did not hand over then goes to the asker as mail. */
const newWait = Effect.fnUntraced(function* (timeoutMs: number, needsAll: boolean) {
  if (timeoutMs === 0) return undefined
  const { tasks } = yield* Journal
  const { host, now } = yield* world
  const wait: Wait = { id: randomUUID(), host: host.id, until: now + timeoutMs + WAIT_MARGIN_MS, needsAll }
  yield* Effect.addFinalizer(() => Effect.ignore(tasks.endWait(wait.id)))
  return wait
})

const hasEnded = ({ task }: TaskEntry): boolean => !isOpen(task)

/** Gives the tasks once `isDone` holds, or one has a question for the caller, or the time is up. */
const collect = Effect.fnUntraced(function* (
  caller: Caller,
  request: { readonly ids: ReadonlyArray<string>; readonly isOfOthers: boolean; readonly timeoutMs: number },
  isDone: (entries: ReadonlyArray<TaskEntry>) => boolean,
): Effect.fn.Return<Result<"wait">, Effect.Error<Program<never>>, Effect.Services<Program<never>>> {
  const { tasks, roster } = yield* Journal
  const asksCaller = ({ task }: TaskEntry): boolean => task.question !== null && task.asker === caller.member.key
  const look = (waitMs: number, isReady: typeof isDone) =>
    tasks.collect({ ...request, ...takerOf(roster, caller, waitMs), isReady })
  const page =
    (request.timeoutMs > 0
      ? yield* look(request.timeoutMs, (entries) => isDone(entries) || entries.some(asksCaller))
      : undefined) ?? (yield* look(0, () => true))
  return {
    tasks: taskViews(yield* world, caller, gateOf(roster, caller).trust, page?.entries ?? [], true),
    more: page?.more || undefined,
  }
})

export const ask: Handler<"ask"> = Effect.fnUntraced(function* (caller, { timeoutMs = DEFAULT_WAIT_MS, ...letter }) {
  const current = yield* world
  const sent = yield* postOne(caller, { ...letter, kind: "task" }, { wait: yield* newWait(timeoutMs, true) })
  const isAway = sent.state === "queued" && unreachableBecause(current, current.roster.byKey(sent.recipient))
  // While the task is queued a guard can still come to hold it, as when loading the worker shows its access.
  const isHeld = ({ message }: TaskEntry): boolean => message.state === "queued" && !!holdOf(current, message)
  const {
    tasks: [task],
  } = yield* collect(caller, { ids: [sent.id], isOfOthers: false, timeoutMs: isAway ? 0 : timeoutMs }, (entries) =>
    entries.every((entry) => hasEnded(entry) || isHeld(entry)),
  )
  if (task === undefined) return yield* refuse("not_found", `The task ${sent.id} has been pruned. Ask again.`)
  const { id, state, to, cwd, answer, alreadyRead, progress, question } = task
  const outcome = isOpen(task) ? "pending" : state === "answered" ? "answered" : "failed"
  const reason = outcome === "pending" && question === undefined ? `${task.reason} ${LATER}` : task.reason
  return { id, outcome, state, to, cwd, answer, alreadyRead, reason, progress, question }
})

/** The tasks with these ids, all of which the caller gave. The operator may name any. */
const givenTasks = Effect.fnUntraced(function* (caller: Caller, ids: ReadonlyArray<string>, advice: string) {
  const found = yield* (yield* Journal).tasks.get(ids)
  const byId = new Map(found.map((task) => [task.id, task]))
  for (const id of ids) {
    const task = byId.get(id)
    if (task !== undefined && (task.asker === caller.member.key || isOperator(caller))) continue
    yield* visibleMessage(caller, id)
    return yield* task === undefined
      ? refuse("invalid_input", `${id} is not a task. Give the id of a task; a queued message is dropped with discard.`)
      : refuse("forbidden", `You did not give the task ${id}. ${advice}`)
  }
  return found
})

export const wait: Handler<"wait"> = Effect.fnUntraced(function* (caller, params) {
  const { tasks } = yield* Journal
  const { until = "all", timeoutMs = DEFAULT_WAIT_MS } = params
  const { key } = caller.member
  const named =
    params.ids &&
    (yield* givenTasks(
      caller,
      params.ids.map((id) => id.trim()),
      "Only its sender can wait for it.",
    ))
  const ids = named?.map(({ id }) => id) ?? (yield* tasks.awaitedBy(key, MAX_AWAITED))
  if (ids.length === 0) return { tasks: [] }
  const waiting = yield* newWait(timeoutMs, until === "all" || ids.length === 1)
  if (waiting !== undefined) yield* tasks.beginWait(key, ids, waiting)
  return yield* collect(
    caller,
    { ids, timeoutMs, isOfOthers: named?.some(({ asker }) => asker !== key) ?? false },
    (entries) => (until === "all" ? entries.every(hasEnded) : entries.some(hasEnded)),
  )
})

export const tasks: Handler<"tasks"> = Effect.fnUntraced(function* (caller, { state = "open", limit = DEFAULT_LIMIT }) {
  const journal = yield* Journal
  const states = state === "open" ? openStates : state === "all" ? TaskState.literals : [state]
  const party = partyOf(caller)
  const { entries, more } = yield* journal.tasks.list({ party, states, limit, maxBytes: pageBytes(caller) })
  const { trust } = gateOf(journal.roster, caller)
  // A task that awaits consent does not exist yet for its worker.
  const visible = entries.filter(
    ({ message }) => message.recipient !== party || message.state === "accepted" || message.trust >= trust,
  )
  return { tasks: taskViews(yield* world, caller, trust, visible, false), more: more || undefined }
})

const resultOfCancelling = (before: TaskRecord, isFollowed: boolean): Result<"cancel">["result"] => {
  if (!isOpen(before)) return "finished"
  if (before.stage === "queued") return "discarded"
  const wasPulled = before.memory.pulls.some(({ input }) => input.role === "task" && input.owner === before.id)
  return before.stage === "turn" && isFollowed && !wasPulled ? "interrupted" : "withdrawn"
}

export const cancel: Handler<"cancel"> = Effect.fnUntraced(function* (caller, params) {
  const journal = yield* Journal
  const id = params.id.trim()
  const [task] = yield* givenTasks(caller, [id], "To turn it down, reply with kind failed.")
  if (task === undefined) return { id, result: "finished" }
  const event = cancellation(journal.roster, task, task.asker === caller.member.key ? "asker" : "operator")
  const before = yield* journal.tasks.apply(id, event)
  return { id, result: before === undefined ? "finished" : resultOfCancelling(before, event.isFollowed) }
})

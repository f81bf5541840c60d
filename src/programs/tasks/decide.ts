import { isDeepStrictEqual } from "node:util"
import type { Roster } from "../../services/Roster.ts"
import { isOpen, type TaskEvent, type TaskRecord } from "../../services/Task.ts"
import { onObserved, onTurnEnded, onTurnRunning } from "./decideTurn.ts"
import { active, answer, type Decision, end, fail, freshMemory, only, outcomeIdOf } from "./transitions.ts"
import { remember, stall, stateOf } from "./transitions.ts"

type Event<Tag> = Extract<TaskEvent, { readonly _tag: Tag }>

/** The event that cancels `task`. The relay can stop only a turn that it follows. */
export const cancellation = (
  roster: Roster,
  { worker }: TaskRecord,
  by: Event<"Cancelled">["by"],
): Event<"Cancelled"> => ({
  _tag: "Cancelled",
  by,
  isFollowed: roster.has(worker) && roster.byKey(worker).delivery === "push",
})

const cancelledBy = {
  asker: "The task was cancelled.",
  operator: "The operator cancelled the task.",
  parent: "The task was cancelled, because the task that it was given for has ended.",
}

const onCancelled = (task: TaskRecord, { by, isFollowed }: Event<"Cancelled">): Decision => {
  const reason = cancelledBy[by]
  const isInTurn = isFollowed && task.stage === "turn" && task.kind === "task"
  const cancelled = end(task, "cancelled", {
    reason,
    // The worker of a parent task hears of that task's end, which is why its subtasks need no outcome.
    outcome: by === "operator" ? outcomeIdOf(task.id) : null,
    stage: isInTurn ? "stopping" : "ended",
  })
  const mustTellWorker = !isInTurn && task.stage !== "queued" && task.kind === "task"
  return only(
    cancelled,
    ...(by === "operator" ? [{ _tag: "Outcome", failed: true, text: reason, quoted: false } as const] : []),
    ...(mustTellWorker ? [{ _tag: "StopNotice", mode: task.stage === "work" ? "followup" : "quiet" } as const] : []),
  )
}

const onPulled = (task: TaskRecord, { turnId, inputs }: Event<"Pulled">, now: number): Decision => {
  const isItself = inputs.some(({ owner, role }) => owner === task.id && role === "task")
  if (!isItself && (task.stage === "queued" || (turnId === null && task.stage !== "turn"))) return only(task)
  const pulls = [...task.memory.pulls]
  for (const input of inputs) {
    if (!pulls.some((pull) => isDeepStrictEqual(pull, { turnId, input }))) pulls.push({ turnId, input })
  }
  if (!isItself) return only(remember(task, { pulls }))
  const cursor = turnId === null ? null : { turnId, ended: false }
  return only({ ...remember(active(task, now), { pulls, cursor }), stage: "turn", reason: null })
}

const requeued = (task: TaskRecord, reason: string | null): TaskRecord => ({
  ...task,
  stage: "queued",
  reason,
  memory: { ...freshMemory, toldOfStall: task.memory.toldOfStall },
})

const whileOpen = (task: TaskRecord, event: TaskEvent, now: number): Decision => {
  const isQueued = task.stage === "queued"
  switch (event._tag) {
    case "HandedOver":
      return only({ ...(isQueued ? active(task, now) : task), stage: "turn", reason: null })
    case "Pulled":
      return onPulled(task, event, now)
    case "Returned":
      return only(requeued(task, null))
    case "InDoubt":
      return task.kind === "question"
        ? only(task)
        : stall(requeued(remember(task, freshMemory), event.reason), event.reason)
    case "Readdressed":
      return only(isQueued ? { ...task, worker: event.worker } : task)
    case "TurnRunning":
      return isQueued ? only(task) : onTurnRunning(task, event, now)
    case "TurnEnded":
      return isQueued ? only(task) : onTurnEnded(task, event, now)
    case "Observed":
      return isQueued ? only(task) : onObserved(task, event)
    case "NotStopped":
      return only(task)
    case "Handled":
      return /\S/.test(event.text) ? answer(task, event.text) : fail(task, "The task's handler returned no text.")
    case "Replied":
      return only(end(task, event.failed ? "failed" : "answered", { outcome: event.messageId }))
    case "Progressed":
      return only(event.by === task.worker ? { ...active(task, now), progress: event.text } : task)
    case "Asked":
      return only({ ...active(task, now), question: event.questionId })
    case "QuestionEnded":
      return only(task.question === event.questionId ? { ...active(task, now), question: null } : task)
    case "Failed":
      return fail(task, event.cause)
    case "Cancelled":
      return onCancelled(task, event)
    case "Stalled":
      if (task.kind === "question") return only(task)
      // The asker has the question already, and that has a time limit of its own.
      return task.question === null ? stall(task, event.reason) : only({ ...task, dueAt: null })
  }
}

/** The outcome stands. All that is left is to see the worker stop. */
const whileStopping = (task: TaskRecord, event: TaskEvent, now: number): Decision => {
  const released: TaskRecord = { ...task, stage: "ended", memory: freshMemory }
  switch (event._tag) {
    case "TurnEnded":
      return onTurnEnded(task, event, now)
    case "Observed":
      return onObserved(task, event)
    case "NotStopped":
      return only(released, { _tag: "StopNotice", mode: "steer" })
    case "Handled":
      return /\S/.test(event.text) ? only(released, { _tag: "LateResult", text: event.text }) : only(released)
    case "Returned":
    case "InDoubt":
    case "Failed":
      return only(released)
    default:
      return only(task)
  }
}

/**
 * Every rule of a task's life: its next state after an event, and the mail that is owed for it.
 * If the event changes nothing, the very same task comes back.
 */
export const decide = (task: TaskRecord, event: TaskEvent & { readonly at: number }): Decision => {
  if (task.stage === "ended") return only(task)
  const { task: next, mail } = (isOpen(task) ? whileOpen : whileStopping)(task, event, event.at)
  const settled = isOpen(next) ? { ...next, state: stateOf(next) } : next
  return mail.length === 0 && isDeepStrictEqual(settled, task)
    ? only(task)
    : { task: { ...settled, revision: task.revision + 1, updatedAt: event.at }, mail }
}

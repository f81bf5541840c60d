import type { Mode } from "../../services/Message.ts"
import { isOpen, type TaskMemory, type TaskRecord, type TaskState } from "../../services/Task.ts"

// The steps that `decide` is made of.

/** After this long with no news, an asker is told why its task has not ended. */
export const STALL_MS = 10 * 60_000
const MAX_REMINDERS = 2

/** Mail that a task's change of state owes. `quoted` text holds an agent's own words, and is trusted no further than its mail. */
export type OwedMail =
  | { readonly _tag: "Outcome"; readonly failed: boolean; readonly text: string; readonly quoted: boolean }
  | { readonly _tag: "Reminder"; readonly text: string; readonly isRetry: boolean }
  | { readonly _tag: "StallNotice"; readonly text: string }
  | { readonly _tag: "StopNotice"; readonly mode: Mode }
  | { readonly _tag: "LateResult"; readonly text: string }

export interface Decision {
  readonly task: TaskRecord
  readonly mail: ReadonlyArray<OwedMail>
}

export const freshMemory: TaskMemory = {
  cursor: null,
  background: [],
  pulls: [],
  subtasksSeen: [],
  reminders: 0,
  toldOfCommands: false,
  toldOfStall: false,
  needsPerson: null,
}

/** The id of the outcome that the relay writes for a task. There is one, however often it is caused. */
export const outcomeIdOf = (taskId: string): string => `${taskId}-outcome`

export const only = (task: TaskRecord, ...mail: ReadonlyArray<OwedMail>): Decision => ({ task, mail })

export const remember = (task: TaskRecord, memory: Partial<TaskMemory>): TaskRecord => ({
  ...task,
  memory: { ...task.memory, ...memory },
})

export const stateOf = ({ stage, question, memory }: TaskRecord): TaskState => {
  if (stage === "queued") return "queued"
  if (question !== null || memory.needsPerson !== null) return "needs_input"
  return stage === "turn" ? "working" : "waiting"
}

/** Something has happened, so the time until a stall starts again. A question's time runs on. */
export const active = (task: TaskRecord, now: number): TaskRecord =>
  task.kind === "question" ? task : { ...remember(task, { toldOfStall: false }), dueAt: now + STALL_MS }

/** The only way to an outcome. A task that has one keeps it. */
export const end = (
  task: TaskRecord,
  state: "answered" | "failed" | "cancelled",
  rest: Partial<Pick<TaskRecord, "outcome" | "reason" | "stage">>,
): TaskRecord => {
  if (!isOpen(task)) return task
  const hasGoal = state !== "answered" && task.memory.background.some(({ kind, isOwn }) => kind === "goal" && isOwn)
  const stage = hasGoal ? "stopping" : (rest.stage ?? "ended")
  const memory = stage === "stopping" ? { ...task.memory, needsPerson: null } : freshMemory
  return { ...task, reason: null, ...rest, state, stage, memory, question: null, dueAt: null }
}

export const answer = (task: TaskRecord, text: string): Decision =>
  only(end(task, "answered", { outcome: outcomeIdOf(task.id) }), { _tag: "Outcome", failed: false, text, quoted: true })

/** A worker that is between turns would go on waiting for nothing, so it is told. */
export const fail = (task: TaskRecord, cause: string): Decision => {
  const text = task.progress === null ? cause : `${cause}\nIts last progress: ${task.progress}`
  return only(
    end(task, "failed", { outcome: outcomeIdOf(task.id), reason: cause }),
    { _tag: "Outcome", failed: true, text, quoted: task.progress !== null },
    ...(task.stage === "work" ? [{ _tag: "StopNotice", mode: "followup" } as const] : []),
  )
}

export const stall = (task: TaskRecord, reason: string): Decision =>
  task.memory.toldOfStall
    ? only(task)
    : only(
        { ...remember(task, { toldOfStall: true }), dueAt: null },
        { _tag: "StallNotice", text: `Your task is still open, but it is not getting on. ${reason}` },
      )

export const isOutOfReminders = (task: TaskRecord): boolean => task.memory.reminders >= MAX_REMINDERS

export const giveUp = (task: TaskRecord): Decision =>
  fail(
    { ...task, stage: "unclear" },
    `The worker was reminded ${MAX_REMINDERS} times, and gave no answer in a turn that the task had to itself.`,
  )

export const remind = (task: TaskRecord, text: string): Decision =>
  isOutOfReminders(task)
    ? giveUp(task)
    : only(
        {
          ...remember(task, { reminders: task.memory.reminders + 1 }),
          stage: "reminded",
          reason: "The worker is being asked for its report.",
        },
        { _tag: "Reminder", text, isRetry: false },
      )

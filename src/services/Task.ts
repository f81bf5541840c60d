import * as Schema from "effect/Schema"
import type { MemberKey } from "./Member.ts"
import type { Role } from "./Message.ts"
import type { Background, Turn, TurnInput } from "./Turn.ts"

export const openStates = ["queued", "working", "waiting", "needs_input"] as const

export const TaskState = Schema.Literals([...openStates, "answered", "failed", "cancelled"])
export type TaskState = typeof TaskState.Type

export const isOpen = ({ state }: { readonly state: TaskState }): boolean =>
  (openStates as ReadonlyArray<TaskState>).includes(state)

/** A task as callers see it. Its id is that of the message that carries it. */
export const Task = Schema.Struct({
  id: Schema.String,
  from: Schema.String,
  to: Schema.String,
  state: TaskState,
  createdAt: Schema.String,
  updatedAt: Schema.String,
  /** The start of the request. */
  summary: Schema.String,
  /** The task that `from` was working on when it gave this one. */
  parent: Schema.optional(Schema.String),
  /** The worker's directory. */
  cwd: Schema.optional(Schema.String),
  /** Why it has not ended, or why it ended without an answer. */
  reason: Schema.optional(Schema.String),
  /** The last thing that the worker said before the end. */
  progress: Schema.optional(Schema.String),
  question: Schema.optional(Schema.Struct({ id: Schema.String, body: Schema.String })),
  answer: Schema.optional(Schema.String),
  /** From `ask` and `wait`: the outcome or question had reached the caller as mail before. */
  alreadyRead: Schema.optional(Schema.Boolean),
})
export type Task = typeof Task.Type

/** Where a task stands with its worker. Its public `state` follows from this. */
export type Stage =
  | "queued"
  /** A turn is at it, or the worker pulled it. */
  | "turn"
  /** It waits for background work or subtasks. */
  | "work"
  /** Its last turn gave no answer that is surely its own, so a reminder is due. */
  | "unclear"
  /** The same, once the worker's person has been quiet for a while. */
  | "person"
  | "reminded"
  /** The worker's turns are failing, and another try is in its mail. */
  | "retry"
  /** It has its outcome, but a turn or a goal may still be at it. */
  | "stopping"
  | "ended"

/** Mail that took part in a turn. */
export interface MailInput {
  readonly _tag: "Mail"
  readonly sender: MemberKey
  /** The recipient's task that the mail is, or bears on. */
  readonly owner: string | null
  readonly role: Role | "task" | null
  readonly about: string | null
  /** The worker took it itself, in a turn that was about something else. */
  readonly pulled: boolean
}

/** A turn, with the relay's input replaced by the mail in it. */
export type MailedTurn = Turn<Exclude<TurnInput, { readonly _tag: "Relayed" }> | MailInput>

export interface AwaitedWork extends Background {
  /** False if someone else may have started it. Its turns then answer nothing. */
  readonly isOwn: boolean
  readonly ended: boolean
}

/** What `decide` remembers between events. */
export interface TaskMemory {
  /** The last of the worker's turns that the task has seen, and whether it saw its end. */
  readonly cursor: { readonly turnId: string; readonly ended: boolean } | null
  readonly background: ReadonlyArray<AwaitedWork>
  /** Mail that the worker pulled in turns whose end is still to be seen. A turn that is not known is null. */
  readonly pulls: ReadonlyArray<{ readonly turnId: string | null; readonly input: MailInput }>
  /** The subtasks whose outcome the worker has had with this task in mind. */
  readonly subtasksSeen: ReadonlyArray<string>
  /** Reminders in a row that brought no answer. */
  readonly reminders: number
  readonly toldOfCommands: boolean
  readonly toldOfStall: boolean
  /** What a person has to do before it can go on. */
  readonly needsPerson: string | null
}

/** A task as the journal holds it. */
export interface TaskRecord {
  readonly id: string
  /** A question to an asker is a small task of its own: only a reply answers it, and no list shows it. */
  readonly kind: "task" | "question"
  readonly asker: MemberKey
  readonly worker: MemberKey
  readonly parent: string | null
  readonly state: TaskState
  readonly stage: Stage
  readonly reason: string | null
  readonly progress: string | null
  /** The id of the question that waits for the asker. */
  readonly question: string | null
  /** The id of the message that is its outcome. An asker that cancels gets none. */
  readonly outcome: string | null
  readonly memory: TaskMemory
  /** Counts its changes. */
  readonly revision: number
  readonly createdAt: number
  readonly updatedAt: number
  /** When a question expires, or a task counts as stalled. */
  readonly dueAt: number | null
}

export interface Subtask {
  readonly id: string
  /** The id of its worker. */
  readonly worker: string
  /** `open` lasts until its outcome has been delivered, and is `held` while a guard keeps that. */
  readonly status: "open" | "held" | "delivered"
}

/** Something that happened to a task. */
export type TaskEvent =
  /** The task, or mail that goes on with it, is on its way into a turn. */
  | { readonly _tag: "HandedOver" }
  | { readonly _tag: "Pulled"; readonly turnId: string | null; readonly inputs: ReadonlyArray<MailInput> }
  /** The task's message is back in its queue. */
  | { readonly _tag: "Returned" }
  /** Nobody can tell whether the task's message arrived. */
  | { readonly _tag: "InDoubt"; readonly reason: string }
  | { readonly _tag: "Readdressed"; readonly worker: MemberKey }
  | { readonly _tag: "TurnRunning"; readonly turn: MailedTurn }
  | {
      readonly _tag: "TurnEnded"
      readonly turn: MailedTurn
      readonly subtasks: ReadonlyArray<Subtask>
      /** What runs now, unless a later turn has begun. */
      readonly running: ReadonlyArray<string> | undefined
      /** Two of the worker's turns in a row had failed before this one. */
      readonly isOutage: boolean
    }
  /** The worker as it is now, with all of its ended turns accounted for. */
  | {
      readonly _tag: "Observed"
      /** A turn that involves the task is running, or mail for one is being handed over. */
      readonly isBusy: boolean
      readonly running: ReadonlyArray<string>
      readonly subtasks: ReadonlyArray<Subtask>
      readonly hasReminder: boolean
      /** What the worker has asked a person for. */
      readonly prompt: string | undefined
      readonly unchangedMs: number
      readonly personQuietMs: number
    }
  /** A turn of a task that has ended goes on, because others are in it. */
  | { readonly _tag: "NotStopped" }
  /** An app's handler returned. */
  | { readonly _tag: "Handled"; readonly text: string }
  | { readonly _tag: "Replied"; readonly messageId: string; readonly failed: boolean }
  | { readonly _tag: "Progressed"; readonly by: MemberKey; readonly text: string }
  | { readonly _tag: "Asked"; readonly questionId: string }
  | { readonly _tag: "QuestionEnded"; readonly questionId: string }
  | { readonly _tag: "Failed"; readonly cause: string }
  | {
      readonly _tag: "Cancelled"
      readonly by: "asker" | "operator" | "parent"
      /** The relay follows the worker's turns, and so can stop one. */
      readonly isFollowed: boolean
    }
  | { readonly _tag: "Stalled"; readonly reason: string }

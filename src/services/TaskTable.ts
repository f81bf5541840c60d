import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError, RelayError } from "./Errors.ts"
import type { Stored, Taker, Wait } from "./Mailboxes.ts"
import type { MemberKey } from "./Member.ts"
import type { MessageRecord } from "./Message.ts"
import type { MailedTurn, Subtask, TaskEvent, TaskRecord, TaskState } from "./Task.ts"

// The part of the journal that holds tasks.

/** A task with its message, whose body is cut short, and with its outcome or else its open question. */
export interface TaskEntry {
  readonly task: TaskRecord
  readonly message: MessageRecord
  readonly report: MessageRecord | undefined
}

/** What some tasks wait for, by their ids. */
export interface Surroundings {
  readonly subtasks: ReadonlyMap<string, ReadonlyArray<Subtask>>
  /** Those for which a reminder is queued. */
  readonly reminded: ReadonlySet<string>
}

export interface TaskPage {
  readonly entries: ReadonlyArray<TaskEntry>
  readonly more: boolean
}

export interface Tasks {
  readonly get: (ids: ReadonlyArray<string>) => Stored<ReadonlyArray<TaskRecord>>
  /** The tasks that `worker` has been handed and may still be at, oldest first. */
  readonly underWay: (worker: MemberKey, asker?: MemberKey) => Stored<ReadonlyArray<TaskRecord>>
  readonly surroundings: (ids: ReadonlyArray<string>) => Stored<Surroundings>
  /** Newest first. `party` gave or owes them; the whole team's if it is left out. */
  readonly list: (filter: {
    readonly party: MemberKey | undefined
    readonly states: ReadonlyArray<TaskState>
    readonly limit: number
    readonly maxBytes: number
  }) => Stored<TaskPage>
  readonly countOpen: (party: MemberKey | undefined) => Stored<number>
  /** The tasks that `asker` gave and has no outcome of yet: those that are open, and those whose outcome is queued. */
  readonly awaitedBy: (asker: MemberKey, limit: number) => Stored<ReadonlyArray<string>>
  /** Gives the task as it was before. With `revision`, nothing happens if the task has changed since. */
  readonly apply: (id: string, event: TaskEvent, revision?: number) => Stored<TaskRecord | undefined>
  /** Applies a worker's turn to these tasks. An ended turn also ends its attempts, whose senders hear of a failure. */
  readonly recordTurn: (report: {
    readonly turn: MailedTurn
    readonly taskIds: ReadonlyArray<string>
    readonly attempts: ReadonlyArray<{ readonly id: string; readonly tell: string | undefined }>
    readonly running: ReadonlyArray<string> | undefined
    readonly isOutage: boolean
  }) => Stored<void>
  readonly beginWait: (asker: MemberKey, ids: ReadonlyArray<string>, wait: Wait) => Stored<void, RelayError>
  readonly endWait: (id: string) => Stored<void>
  /**
   * Gives the tasks once `isReady` holds for them, or nothing after `waitMs`. The outcomes and questions
   * that it gives are thereby delivered, and go back to their queue if the scope closes with a failure.
   */
  readonly collect: (
    request: Taker & {
      readonly ids: ReadonlyArray<string>
      /** Some of them were given by other members, whose mail it leaves alone. */
      readonly isOfOthers: boolean
      readonly isReady: (entries: ReadonlyArray<TaskEntry>) => boolean
    },
  ) => Effect.Effect<TaskPage | undefined, JournalError, Scope.Scope>
  /** The open tasks whose `dueAt` has come, or those of one worker that have a `dueAt` at all. */
  readonly due: (worker?: MemberKey) => Stored<ReadonlyArray<TaskEntry>>
  /** Each worker that has tasks with a `dueAt`, and the earliest. */
  readonly deadlines: Stored<ReadonlyArray<{ readonly worker: MemberKey; readonly at: number }>>
  /** After the clock was set back: starts the time of each task again whose last change now lies in the future. */
  readonly restartDeadlines: Stored<void>
}

import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { ApprovalRecord } from "./Approval.ts"
import type { JournalError, RelayError } from "./Errors.ts"
import type { Handled } from "./Harness.ts"
import type { Access, MemberKey, MemberRecord } from "./Member.ts"
import type { Chain, ChainLimit, Counts, Draft, Kind, MessageRecord, Mode, Role, State, Trust } from "./Message.ts"
import type { HostRecord, HostReport, Lock, Roster, RosterEdit } from "./Roster.ts"
import type { MailedTurn, MailInput, Subtask, TaskEvent, TaskRecord, TaskState } from "./Task.ts"

export type Stored<A, E = never> = Effect.Effect<A, E | JournalError>
export type Mail = ReadonlyArray<MessageRecord>

/** What a commit touched. If another process's signal does not say, every flag is set. */
export interface Change {
  readonly members: ReadonlySet<MemberKey>
  readonly roster: boolean
  /** Mail that can expire has joined a queue. */
  readonly expiry: boolean
  /** Something that one host asks of another, a new session or an approval, has changed. */
  readonly requests: boolean
}

/** Which of a member's queued mail may be taken now. */
export interface Gate {
  readonly recipient: MemberKey
  readonly trust: Trust
  /** Limits on the chain. A pull wakes nobody, so it has none. */
  readonly chain?: ChainLimit
}

/** Enough of a queued message to plan a turn without reading its body. */
export interface Waiting {
  readonly seq: number
  readonly kind: Kind
  readonly role: Role | null
  /** The recipient's task that it is, or bears on. */
  readonly owner: string | null
  readonly bytes: number
}

/** One hand-over of mail to a conversation. Its id is the native message id there. */
export interface Attempt {
  readonly id: string
  readonly member: MemberKey
  readonly nativeId: string
  /** The host that may still submit it; null once that host has given up. */
  readonly host: string | null
  readonly mode: Mode
  /** `running` lasts from the receipt until the turn's outcome is recorded. */
  readonly state: "submitting" | "cut" | "running"
  /** Set if the conversation pulled the mail itself. The attempt then lasts until that call's result is in its history. */
  readonly callId: string | null
  readonly createdAt: number
}

/** The right to deliver to a member, checked inside the claim's transaction. */
export type Fence = { readonly epoch: number } | { readonly process: string }

/** A call that waits for tasks. Meanwhile their outcomes and questions go to that call alone. */
export interface Wait {
  readonly id: string
  readonly host: string
  readonly until: number
  /** It needs every one of its tasks to end, so it can be part of a cycle. */
  readonly needsAll: boolean
}

/** A call that takes mail. */
export interface Taker {
  readonly gate: () => Gate
  /** The tool call of a conversation whose history can show whether the answer arrived. */
  readonly call?: { readonly callId: string; readonly nativeId: string } | undefined
  readonly turnId?: string | undefined
  /** A result ends before it passes this size, unless its first entry alone does. */
  readonly maxBytes: number
  readonly waitMs: number
}

/** How a send bears on tasks, beyond what its drafts say. */
export interface Sending {
  readonly wait?: Wait | undefined
  /** The sender's turn in which it was made. */
  readonly turnId?: string | undefined
}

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

export interface HistoryFilter {
  /** Whose mail, and what it may read of the mail that it has not yet received. The whole team's if left out. */
  readonly party?: { readonly key: MemberKey; readonly trust: Trust } | undefined
  readonly with?: MemberKey | undefined
  readonly query?: string | undefined
  readonly taskId?: string | undefined
  readonly state?: State | undefined
  readonly beforeSeq?: number | undefined
  readonly limit: number
  /** A page ends before it passes this size, unless its first message alone does. */
  readonly maxBytes: number
}

/** One sender's mail that a guard keeps from one recipient. */
export interface Held {
  readonly hold: "consent" | "hops"
  readonly sender: MemberKey
  readonly firstId: string
}

export interface Settlement {
  readonly state: State
  readonly by?: string
  readonly reason?: string | undefined
  /** What the senders are told, in the same commit. A task fails with it. */
  readonly tell?: string | undefined
  readonly tellOnlyTasks?: true
}

export interface Mailboxes {
  /**
   * Commits all the drafts or none. If the first id is already stored, nothing is written and
   * the stored message comes back, for the caller to compare. A wait that closes a cycle is refused.
   */
  readonly append: (drafts: ReadonlyArray<Draft>, sending?: Sending) => Stored<MessageRecord | undefined, RelayError>
  readonly get: (ids: ReadonlyArray<string>) => Stored<Mail>
  /** Mail that the member sent or received, or the whole team's. */
  readonly counts: (member: MemberKey | undefined) => Stored<Counts>
  readonly unread: (recipient: MemberKey) => Stored<number>
  /** Push members with queued mail, an unfinished attempt or a task under way. */
  readonly busy: Stored<ReadonlyArray<MemberKey>>
  readonly waiting: (gate: Gate, which: Mode | "reminder", limit: number) => Stored<ReadonlyArray<Waiting>>
  /**
   * Accepts the oldest mail, waiting for some if need be. The same `batch` gives the same mail again.
   * If the scope closes with a failure, the answer was not handed over, and the mail goes back.
   */
  readonly pull: (
    request: Taker & { readonly batch: string; readonly limit: number; readonly adopt?: Forwarding | undefined },
  ) => Effect.Effect<Mail, JournalError, Scope.Scope>
  /** Settles the messages that match and are in state `from`. Gives their number. */
  readonly settle: (
    which: {
      readonly from: "queued" | "uncertain" | "accepted"
      readonly ids?: ReadonlyArray<string> | undefined
      /** Mail to this member or from it, except an outcome or a notice that it owes. */
      readonly party?: MemberKey | undefined
      readonly expired?: true
    },
    settlement: Settlement,
  ) => Stored<number>
  /** Fails the open tasks of members that can take no mail, and reports their other waiting mail once. That mail is kept. */
  readonly abandon: (causes: ReadonlyMap<MemberKey, string>) => Stored<void>
  readonly forward: (forwarding: Forwarding) => Stored<void>
  readonly nextExpiry: Stored<number | undefined>
}

/** Readdresses the queued mail of a shared mailbox, except to the member that sent it. */
export interface Forwarding {
  readonly from: Gate
  readonly to: (message: Pick<MessageRecord, "sender" | "cwd">) => MemberKey | undefined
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

export interface History {
  /** Newest first. */
  readonly list: (filter: HistoryFilter) => Stored<{ readonly mail: Mail; readonly isLast: boolean }>
  /** The next page of the team's mail from `seq` on, oldest first. */
  readonly from: (seq: number) => Stored<Mail>
  /** Removes mail that was settled by the time `before`. Gives its number. */
  readonly prune: (options: {
    readonly before: number
    readonly dryRun: boolean
    readonly onProgress: (count: number) => void
  }) => Stored<number>
  /** Adds some more mail to the search index. Gives false once all of it is there. */
  readonly index: Stored<boolean>
}

export interface Guards {
  /** Whether `recipient` has written to `sender`, or a person has allowed mail between their workspaces. */
  readonly isWelcome: (sender: MemberRecord, recipient: MemberRecord) => Stored<boolean>
  readonly held: (gate: Gate) => Stored<ReadonlyArray<Held>>
  /** Starts the chains of mail past the limit afresh, for one recipient or all. Gives their number. */
  readonly restartChains: (limit: ChainLimit, recipient: MemberKey | undefined) => Stored<number>
  /** The place in its chain of the mail that last woke the member, unless its person has written since. */
  readonly cause: (member: MemberKey) => Stored<Chain | undefined>
  /** The member's person wrote to it, or it used a tool other than the relay's. */
  readonly note: (member: MemberKey, what: "prompted" | "worked") => Stored<void>
}

export interface Approvals {
  /** An id that is pending or decided is left as it is; a closed one opens again. */
  readonly request: (approval: ApprovalRecord) => Stored<void>
  readonly get: (id: string) => Stored<ApprovalRecord | undefined>
  /** Newest first. */
  readonly list: (which: "pending" | "all", limit: number) => Stored<ReadonlyArray<ApprovalRecord>>
  readonly countPending: Stored<number>
  /**
   * The first decision wins, and gives true. What it means for held mail is committed with it:
   * `gate` is the recipient's. So is the `notice`, if there is one.
   */
  readonly decide: (
    id: string,
    verdict: Pick<ApprovalRecord, "state" | "decidedBy" | "answers">,
    effects?: { readonly gate?: Gate; readonly notice?: Draft },
  ) => Stored<boolean>
}

export interface Attempts {
  readonly unfinished: (member: MemberKey) => Stored<ReadonlyArray<Attempt>>
  /** The attempts that still count as that host's to submit. */
  readonly unreleased: (host: string) => Stored<ReadonlyArray<Attempt>>
  /**
   * Marks as `delivering` those of `seqs` that still pass the gate, and counts the wake in their chain.
   * Gives none if the fence has moved, or if that chain has had its last wake.
   */
  readonly claim: (attempt: Attempt, gate: Gate, seqs: ReadonlyArray<number>, fence: Fence) => Stored<Mail>
  /** Makes the mail `uncertain`. `released` says that the attempt's host will not submit it any more. */
  readonly cut: (id: string, released: boolean) => Stored<void>
  readonly accept: (id: string) => Stored<void>
  /** Accepts the mail and ends the attempt at once, with what an app made of it. */
  readonly finish: (id: string, result: Handled) => Stored<void>
  /** Ends the attempt if it is in state `from`, and settles the mail that it leaves open. */
  readonly close: (id: string, from: "submitting" | "cut", settlement: Settlement) => Stored<void>
  /** Ends a pull's attempt, unless a replay has moved it to another call. Mail whose answer was `lost` goes back. */
  readonly confirm: (id: string, callId: string, lost: boolean) => Stored<void>
  /** The mail of these attempts, that which woke the recipient first. */
  readonly mailOf: (
    ids: ReadonlyArray<string>,
  ) => Stored<ReadonlyArray<MailInput & Pick<MessageRecord, "id" | "attempt" | "recipient" | "state">>>
}

export interface Hosts {
  readonly beat: (host: { readonly id: string; readonly process: string }, report: HostReport) => Stored<void>
  /** Also frees the lock, if one of them holds it. */
  readonly remove: (ids: ReadonlyArray<string>) => Stored<void>
  /** Takes the lock if it is free, or if `isGone` holds for its holder as read inside the transaction. */
  readonly acquire: (id: string, isGone: (holder: HostRecord) => boolean) => Stored<Lock>
}

/** A wish for a new conversation. It goes through the journal, because another host may have to grant it. */
export interface Creation {
  readonly id: string
  readonly harness: "dsh" | "codex"
  /** The store to make it in, if its creator has one. */
  readonly site: string | null
  readonly cwd: string
  readonly title: string
  readonly access: Access | null
  /** The host that is making it. */
  readonly host: string | null
  readonly member: MemberKey | null
  readonly error: string | null
  readonly createdAt: number
}

export interface Creations {
  /** Gives false if `limit` conversations exist or are being made. A known id is left as it is. */
  readonly request: (creation: Creation, limit: number) => Stored<boolean>
  readonly get: (id: string) => Stored<Creation | undefined>
  readonly unclaimed: Stored<ReadonlyArray<Creation>>
  readonly claim: (id: string, host: string) => Stored<boolean>
  readonly finish: (id: string, result: Pick<Creation, "member" | "error">) => Stored<void>
  /** Drops it if it failed, or if no host has begun. */
  readonly withdraw: (id: string) => Stored<void>
}

/** The only queue. Every write has reached the disk when its effect succeeds. */
export class Journal extends Context.Service<
  Journal,
  {
    readonly roster: Roster
    /** The database's time. Locks and expiry go by it, so the machines' clocks need not agree. */
    readonly now: () => number
    /** Reads what other processes have changed in the roster. */
    readonly refresh: Stored<void>
    /** Applies the plan atomically. It runs again if another process changed the roster first. */
    readonly edit: <E = never>(plan: (roster: Roster) => Effect.Effect<ReadonlyArray<RosterEdit>, E>) => Stored<void, E>
    readonly mail: Mailboxes
    readonly attempts: Attempts
    readonly tasks: Tasks
    readonly history: History
    readonly guards: Guards
    readonly approvals: Approvals
    readonly hosts: Hosts
    readonly creations: Creations
    /** Calls `listener` after each commit. Signals only wake fibers; the journal holds the truth. */
    readonly subscribe: (listener: (change: Change) => void) => Effect.Effect<void, never, Scope.Scope>
  }
>()("agent-relay/Journal") {}

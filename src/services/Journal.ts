import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { ApprovalRecord } from "./Approval.ts"
import type { Handled } from "./Harness.ts"
import type { Gate, Mail, Mailboxes, Settlement, Stored } from "./Mailboxes.ts"
import type { Access, MemberKey, MemberRecord } from "./Member.ts"
import type { Chain, ChainLimit, Draft, MessageRecord, Mode, State, Trust } from "./Message.ts"
import type { HostRecord, HostReport, Lock, Roster, RosterEdit } from "./Roster.ts"
import type { MailInput } from "./Task.ts"
import type { Tasks } from "./TaskTable.ts"

/** What a commit touched. If another process's signal does not say, every flag is set. */
export interface Change {
  readonly members: ReadonlySet<MemberKey>
  readonly roster: boolean
  /** Mail that can expire has joined a queue. */
  readonly expiry: boolean
  /** Something that one host asks of another, a new session or an approval, has changed. */
  readonly requests: boolean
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

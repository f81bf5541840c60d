import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError, RelayError } from "./Errors.ts"
import type { MemberKey } from "./Member.ts"
import type { ChainLimit, Counts, Draft, Kind, MessageRecord, Mode, Role, State, Trust } from "./Message.ts"

// The part of the journal that queues mail.

export type Stored<A, E = never> = Effect.Effect<A, E | JournalError>
export type Mail = ReadonlyArray<MessageRecord>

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

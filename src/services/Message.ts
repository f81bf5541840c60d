import * as Schema from "effect/Schema"
import type { MemberKey } from "./Member.ts"

export const Kind = Schema.Literals(["message", "task", "progress", "complete", "failed"])
export type Kind = typeof Kind.Type

export const Mode = Schema.Literals(["followup", "steer", "quiet"])
export type Mode = typeof Mode.Type

export const State = Schema.Literals(["queued", "delivering", "accepted", "uncertain", "discarded", "expired"])
export type State = typeof State.Type

export const Hold = Schema.Literals(["paused", "hops", "consent"])
export type Hold = typeof Hold.Type

export const Counts = Schema.Record(State, Schema.Int)
export type Counts = typeof Counts.Type

/** A message without its body. Times are ISO 8601. */
export const MessageHeader = Schema.Struct({
  id: Schema.String,
  from: Schema.String,
  to: Schema.String,
  kind: Kind,
  mode: Mode,
  state: State,
  createdAt: Schema.String,
  taskId: Schema.optional(Schema.String),
  replyTo: Schema.optional(Schema.String),
  /** The relay wrote it on behalf of `from`: a notice, or the final text of a task's turn. */
  automatic: Schema.optional(Schema.Boolean),
  /** It is a worker's question about the task `taskId`, and waits for a reply. */
  question: Schema.optional(Schema.Boolean),
  /** The sender's directory, where that is not the recipient's. */
  fromCwd: Schema.optional(Schema.String),
  /** The recipient's directory. */
  toCwd: Schema.optional(Schema.String),
  /** For a task that has ended: the id of the message that is its outcome, or `cancelled`. */
  outcome: Schema.optional(Schema.String),
  expiresAt: Schema.optional(Schema.String),
  receipt: Schema.optional(Schema.Struct({ deliveredBy: Schema.Literals(["push", "pull"]), at: Schema.String })),
  held: Schema.optional(Hold),
  waitingFor: Schema.optional(Schema.String),
  discarded: Schema.optional(
    Schema.Struct({ by: Schema.String, at: Schema.String, reason: Schema.optional(Schema.String) }),
  ),
})
export type MessageHeader = typeof MessageHeader.Type

export const Message = Schema.Struct({
  ...MessageHeader.fields,
  body: Schema.String,
  /** With a task's answer: the last thing that its worker said before. */
  progress: Schema.optional(Schema.String),
})
export type Message = typeof Message.Type

/** How far a message may go unasked. A recipient takes mail at or above the level that it requires. */
export const Trust = { stranger: 0, ordinary: 1, allowed: 2 } as const
export type Trust = (typeof Trust)[keyof typeof Trust]

/** A message's place in a causal chain of agents waking agents. */
export interface Chain {
  /** Names the chain, with all of its branches. Null for a chain that starts with this message alone. */
  readonly chain: string | null
  readonly hop: number
  /** The hops since an agent last used a tool other than the relay's. */
  readonly chatter: number
}

/** How deep a chain may go. */
export type ChainLimit = Pick<Chain, "hop" | "chatter">

/** What a message is to the task that it is about. */
export type Role = "outcome" | "question" | "reminder"

/** A message on its way into the journal. */
export interface Draft extends Chain {
  readonly id: string
  readonly sender: MemberKey
  readonly recipient: MemberKey
  /** `to` as the sender wrote it, so that a retry is recognised after an alias has moved. */
  readonly address: string
  /** How many messages the same send made. */
  readonly copies: number
  readonly kind: Kind
  readonly mode: Mode
  readonly taskId: string | null
  readonly replyTo: string | null
  /** The task that it is about. Unlike `taskId`, a sender cannot choose it. */
  readonly about: string | null
  readonly role: Role | null
  /** Where the sender called from, if it has no directory of its own. */
  readonly cwd: string | null
  readonly automatic: 0 | 1
  readonly trust: Trust
  readonly createdAt: number
  readonly expiresAt: number | null
  readonly body: string
}

/** A message as the journal holds it. */
export interface MessageRecord extends Draft {
  readonly seq: number
  readonly state: State
  /** The delivery attempt or pull that last took it. */
  readonly attempt: string | null
  readonly deliveredBy: "push" | "pull" | null
  readonly settledAt: number | null
  readonly settledBy: string | null
  readonly reason: string | null
  /** For a task that has ended: the id of its outcome, or `cancelled`. It is read from the task's row. */
  readonly outcome: string | null
  /** For an answer, from the same row. */
  readonly progress: string | null
}

/** A stored message whose place in the journal need not be known. */
export type Posted = Omit<MessageRecord, "seq">

/** What a message is when nothing has happened to it yet. */
export const untouched = {
  state: "queued",
  attempt: null,
  deliveredBy: null,
  settledAt: null,
  settledBy: null,
  reason: null,
  outcome: null,
  progress: null,
} as const

import * as Schema from "effect/Schema"
import type { MemberKey } from "./Member.ts"

export const PromptKind = Schema.Literals(["command", "file-change", "permission", "user-input", "elicitation"])
export type PromptKind = typeof PromptKind.Type

export const Question = Schema.Struct({
  id: Schema.String,
  question: Schema.String,
  options: Schema.Array(Schema.String),
})
export type Question = typeof Question.Type

/** Whose work a prompt came up in: a turn that the relay started, or background work such as a goal or a subagent. */
export type PromptSource = { readonly attemptId: string } | { readonly nativeId: string; readonly backgroundId: string }

/** A decision that a conversation is waiting for, in work that its person has no part in. */
export interface Prompt {
  readonly source: PromptSource
  readonly kind: PromptKind
  /** The command, the diff or the request, in full. */
  readonly detail: string
  readonly cwd: string | undefined
  readonly questions: ReadonlyArray<Question>
}

export interface Decision {
  readonly allow: boolean
  /** By question id. */
  readonly answers?: Readonly<Record<string, string>> | undefined
}

/** `consent` and `hops` are for held mail. They wait as long as the mail does. */
export const ApprovalKind = Schema.Literals([...PromptKind.literals, "consent", "hops"])
export type ApprovalKind = typeof ApprovalKind.Type

/** `expired` was declined at its timeout. `closed` was answered elsewhere, or no longer matters. */
export const ApprovalState = Schema.Literals(["pending", "allowed", "declined", "expired", "closed"])
export type ApprovalState = typeof ApprovalState.Type

/** A decision for a person, as callers see it. */
export const Approval = Schema.Struct({
  id: Schema.String,
  kind: ApprovalKind,
  state: ApprovalState,
  /** Whose turn is waiting, or whose mail is held. */
  member: Schema.String,
  /** Who sent the mail behind it. */
  from: Schema.String,
  summary: Schema.String,
  detail: Schema.String,
  cwd: Schema.optional(Schema.String),
  questions: Schema.Array(Question),
  createdAt: Schema.String,
  expiresAt: Schema.optional(Schema.String),
  decidedBy: Schema.optional(Schema.String),
  decidedAt: Schema.optional(Schema.String),
  answers: Schema.optional(Schema.Record(Schema.String, Schema.String)),
})
export type Approval = typeof Approval.Type

/** A decision for a person, as the journal holds it. */
export interface ApprovalRecord {
  readonly id: string
  readonly kind: ApprovalKind
  readonly state: ApprovalState
  readonly member: MemberKey
  readonly sender: MemberKey
  /** The host whose turn is waiting. Null for held mail. */
  readonly host: string | null
  readonly detail: string
  readonly cwd: string | null
  readonly questions: ReadonlyArray<Question>
  readonly answers: Readonly<Record<string, string>> | null
  readonly createdAt: number
  readonly expiresAt: number | null
  readonly decidedBy: string | null
  readonly decidedAt: number | null
}

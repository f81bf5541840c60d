import * as Schema from "effect/Schema"

export const PromptKind = Schema.Literals(["command", "file-change", "permission", "user-input", "elicitation"])
export type PromptKind = typeof PromptKind.Type

export const Question = Schema.Struct({
  id: Schema.String,
  question: Schema.String,
  options: Schema.Array(Schema.String),
})
export type Question = typeof Question.Type

/** A decision that a turn which the relay started is waiting for. */
export interface Prompt {
  readonly attemptId: string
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

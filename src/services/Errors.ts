import { format } from "effect/Formatter"
import * as Schema from "effect/Schema"

/** Every way in which a call can fail, with the HTTP status that the bridge gives it. */
export const statusByCode = {
  invalid_input: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  unknown_recipient: 404,
  ambiguous_recipient: 409,
  request_id_reused: 409,
  wait_cycle: 409,
  conflict: 409,
  too_large: 413,
  mailbox_full: 429,
  limit_reached: 429,
  internal: 500,
  unavailable: 503,
} as const
export type ErrorCode = keyof typeof statusByCode

export const Candidate = Schema.Struct({
  id: Schema.String,
  alias: Schema.String,
  title: Schema.optional(Schema.String),
  cwd: Schema.optional(Schema.String),
})
export type Candidate = typeof Candidate.Type

export const ErrorBody = Schema.Struct({
  code: Schema.Literals(Object.keys(statusByCode) as Array<ErrorCode>),
  message: Schema.String,
  candidates: Schema.optional(Schema.Array(Candidate)),
})

/** A refused call. `code` is what a program decides on; `message` names the cause and the next step. */
export class RelayError extends Schema.TaggedError<RelayError>()("RelayError", ErrorBody.fields) {
  get body(): typeof ErrorBody.Type {
    return { code: this.code, message: this.message, candidates: this.candidates }
  }
}

export const refuse = (code: ErrorCode, message: string, candidates?: ReadonlyArray<Candidate>): RelayError =>
  new RelayError({ code, message, candidates })

/** As a model reads it. */
export const describeError = ({ message, candidates }: RelayError): string =>
  candidates?.length ? `${message} Candidates: ${JSON.stringify(candidates)}` : message

/** The journal could not be read or written, so nothing was acknowledged. Trying again later is safe. */
export class JournalError extends Schema.TaggedError<JournalError>()("JournalError", { message: Schema.String }) {}

/** The relay cannot start until a person changes its configuration or its files. */
export class SetupError extends Schema.TaggedError<SetupError>()("SetupError", { message: Schema.String }) {}

/** Anything can be thrown or failed with, such as a tagged object that is no `Error`, or an error with no message. */
export const messageOf = (cause: unknown): string => {
  if (cause instanceof Error && cause.message !== "") return cause.message
  if (typeof cause !== "object" || cause === null) return String(cause)
  return "message" in cause && typeof cause.message === "string" && cause.message !== "" ? cause.message : format(cause)
}

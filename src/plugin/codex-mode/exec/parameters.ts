import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { explainSchemaError, strictly } from "../../../programs/schemaErrors.ts"
import { MAX_OUTPUT_TOKENS } from "./format.ts"

const optional = <S extends Schema.Top>(schema: S, description: string): Schema.optionalKey<S["Rebuild"]> =>
  Schema.optionalKey(schema.annotate({ description }))

const Amount = Schema.Finite.check(Schema.isGreaterThanOrEqualTo(0))

const max_output_tokens = optional(Amount, `Longer output loses its middle. Default and most: ${MAX_OUTPUT_TOKENS}.`)

export const ExecParameters = Schema.Struct({
  cmd: Schema.NonEmptyString.annotate({ description: "The command line, as the shell reads it." }),
  workdir: optional(Schema.String, "Where to run it. Default: the session's directory."),
  shell: optional(Schema.String, "The shell program. Default: the user's bash or zsh; PowerShell on Windows."),
  login: optional(Schema.Boolean, "Whether the shell reads its login profile. Default: true."),
  tty: optional(Schema.Boolean, "Gives the command a terminal, which write_stdin can type into. Default: false."),
  yield_time_ms: optional(Amount, "How long to wait for the exit, from 250 to 30000. Default: 10000."),
  max_output_tokens,
  sandbox_permissions: optional(
    Schema.Literals(["use_default", "require_escalated"]),
    "require_escalated asks the user to let this one command run outside the sandbox.",
  ),
  justification: optional(Schema.String, "With require_escalated: one sentence that tells the user why."),
  prefix_rule: optional(Schema.Array(Schema.String), "Has no effect here: an approval covers one command."),
})
export type ExecParameters = typeof ExecParameters.Type

export const WriteParameters = Schema.Struct({
  session_id: Schema.Finite.annotate({ description: "The session ID that exec_command gave." }),
  chars: optional(Schema.String, "What to type. Leave it empty to poll; \\u0003 is Ctrl-C."),
  yield_time_ms: optional(Amount, "How long to wait: 250 to 30000 after typing, 5000 to 300000 for a poll."),
  max_output_tokens,
})
export type WriteParameters = typeof WriteParameters.Type

/** Some models send null for each parameter that they leave out. */
export function decode<A>(schema: Schema.Decoder<A>, args: unknown): A {
  const given = Predicate.isObject(args)
    ? Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))
    : args
  return Result.getOrThrowWith(
    Schema.decodeUnknownResult(schema)(given, strictly),
    (error) => new Error(explainSchemaError(error)),
  )
}

const clamp = (value: number, least: number, most: number): number => Math.min(most, Math.max(least, value))

export const execYieldMs = ({ yield_time_ms = 10_000 }: ExecParameters): number => clamp(yield_time_ms, 250, 30_000)

export const writeYieldMs = ({ chars, yield_time_ms = 0 }: WriteParameters): number =>
  chars ? clamp(yield_time_ms, 250, 30_000) : clamp(yield_time_ms, 5000, 300_000)

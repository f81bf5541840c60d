import * as Cause from "effect/Cause"
import * as CliError from "effect/cli/CliError"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { messageOf, RelayError } from "../services/Errors.ts"
import { complain } from "./output.ts"

const INTERRUPTED = 130

/** For a command that never ends by itself: being asked to stop is how it ends well. */
export const untilStopped = <E, R>(command: Effect.Effect<never, E, R>): Effect.Effect<never, E, R> =>
  Effect.onInterrupt(command, () => Effect.sync(() => void (process.exitCode = 0)))

/** Every failure ends as one line. */
export const exitCodeOf = (exit: Exit.Exit<unknown, unknown>): number => {
  if (Exit.isSuccess(exit)) return Number(process.exitCode ?? 0)
  if (Cause.hasInterruptsOnly(exit.cause)) {
    if (process.exitCode === 0) return 0
    complain("The command was interrupted, and did not finish.")
    return INTERRUPTED
  }
  const error = Cause.squash(exit.cause)
  // The parser has already printed its complaint.
  if (CliError.isCliError(error)) return error._tag === "ShowHelp" && error.errors.length === 0 ? 0 : 2
  const candidates =
    error instanceof RelayError && error.candidates?.length
      ? ` Candidates: ${error.candidates.map(({ id, title, cwd }) => [id, title && JSON.stringify(title), cwd && `in ${cwd}`].filter(Boolean).join(" ")).join(", ")}`
      : ""
  complain(`${messageOf(error)}${candidates}`)
  return 1
}

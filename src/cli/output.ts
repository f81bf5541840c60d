import * as Effect from "effect/Effect"
import { printable } from "../programs/table.ts"
import { refuse, type RelayError } from "../services/Errors.ts"

/** JSON escapes the C0 controls by itself, and `printable` the rest, in a form that is still JSON. */
export const print = (text: string): void => void process.stdout.write(`${printable(text)}\n`)

export const render = <A>(asJson: boolean, value: A, forPeople: (value: A) => string): string =>
  asJson ? JSON.stringify(value, null, 2) : forPeople(value)

export const show = <A>(asJson: boolean, value: A, forPeople: (value: A) => string): void =>
  print(render(asJson, value, forPeople))

export const complain = (problem: string): void =>
  console.error(printable(`agent-relay: ${problem.replace(/\s*\n\s*/g, " ")}`))

const cannotPrint = (error: Error): string => `Cannot write to stdout (${error.message}).`

/** The errors that `printSurely` has given to its caller. A write's callback runs before the stream's event. */
const reported = new WeakSet<Error>()

/** For text that running the command again would not bring back. Even a reader that has left is then a failure. */
export const printSurely = (text: string): Effect.Effect<void, RelayError> =>
  Effect.callback((resume) => {
    process.stdout.write(`${printable(text)}\n`, (error) => {
      if (error) reported.add(error)
      resume(error ? Effect.fail(refuse("unavailable", cannotPrint(error))) : Effect.void)
    })
  })

export const onStdoutError = (error: NodeJS.ErrnoException): void => {
  if (reported.has(error)) return
  // A reader that has had enough, such as `head`, is no failure.
  if (error.code === "EPIPE") process.exit(0)
  complain(`${cannotPrint(error)} The command may have taken effect; send its output elsewhere next time.`)
  process.exit(1)
}

const PROGRESS_SPACING_MS = 500

/** Reports long work on stderr, and says nothing about work that is over quickly. */
export const makeProgress = (): ((line: string) => void) => {
  let last = performance.now()
  return (line) => {
    if (performance.now() - last < PROGRESS_SPACING_MS) return
    last = performance.now()
    process.stderr.write(process.stderr.isTTY ? `${line}\r` : `${line}\n`)
  }
}

/** An agent's text is indented, so that it cannot pass for the heading of another message or task. */
export const indented = (text: string): string => text.replace(/\r\n/g, "\n").trimEnd().replace(/^/gm, "  ")

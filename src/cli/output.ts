import { printable } from "../programs/table.ts"

/** JSON escapes the C0 controls by itself, and `printable` the rest, in a form that is still JSON. */
export const print = (text: string): void => void process.stdout.write(`${printable(text)}\n`)

export const show = <A>(asJson: boolean, value: A, forPeople: (value: A) => string): void =>
  print(asJson ? JSON.stringify(value, null, 2) : forPeople(value))

export const complain = (problem: string): void =>
  console.error(printable(`agent-relay: ${problem.replace(/\s*\n\s*/g, " ")}`))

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

import { randomInt } from "node:crypto"

// When a terminal's first process exits, DSH drops the output that it has not read yet, and can no
// longer find the terminal's other processes. So the first process is a shell that outlives the
// command, and writes the command's exit status after its output.

const SEPARATOR = 0x1e
const STATUS_DIGITS = 3

/** It runs outside the sandbox, so it takes no program from a PATH that the command might write to. */
const SCRIPT = [
  "trap : INT QUIT TERM; exec 2>/dev/null; mark=$1; shift",
  '(exec "$@" 2>&1); status=$?',
  "trap '' INT QUIT TTOU; trap - TERM",
  `printf '\\${SEPARATOR.toString(8)}%s%0${STATUS_DIGITS}d' "$mark" "$status"`,
  "PATH=/usr/bin:/bin; exec sleep 10",
].join("; ")

export interface Keeper {
  readonly argv: ReadonlyArray<string>
  /** The command's exit status, once all its output has been passed on. */
  readonly status: Promise<number>
  /** Takes the terminal's output, and passes on all but the status. */
  readonly push: (chunk: Buffer) => void
  /** Passes on what was held back as the possible start of a status. */
  readonly flush: () => void
}

export function keep(argv: ReadonlyArray<string>, sink: (chunk: Buffer) => void): Keeper {
  // Digits, which no terminal setting translates.
  const digits = String(randomInt(1e13, 1e14))
  const mark = Buffer.from(String.fromCharCode(SEPARATOR) + digits)
  const status = Promise.withResolvers<number>()
  let held: Buffer = Buffer.alloc(0)

  return {
    argv: ["/bin/sh", "-c", SCRIPT, "sh", digits, ...argv],
    status: status.promise,
    push(chunk) {
      const bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk
      const start = bytes.indexOf(mark)
      const end = start + mark.length + STATUS_DIGITS
      if (start >= 0 && end <= bytes.length) {
        held = Buffer.alloc(0)
        sink(Buffer.concat([bytes.subarray(0, start), bytes.subarray(end)]))
        return status.resolve(Number(bytes.toString("latin1", end - STATUS_DIGITS, end)))
      }
      const last = bytes.lastIndexOf(SEPARATOR)
      const rest = bytes.subarray(last, last + mark.length)
      const cut = last >= 0 && rest.equals(mark.subarray(0, rest.length)) ? last : bytes.length
      held = bytes.subarray(cut)
      sink(bytes.subarray(0, cut))
    },
    flush: () => sink(held),
  }
}

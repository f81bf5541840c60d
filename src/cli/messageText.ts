import * as Argument from "effect/cli/Argument"
import * as CliConfig from "effect/cli/CliConfig"
import * as CliError from "effect/cli/CliError"
import * as GlobalFlag from "effect/cli/GlobalFlag"
import * as Effect from "effect/Effect"
import { parseArgs } from "node:util"
import { messageOf, refuse, type RelayError } from "../services/Errors.ts"
import { MAX_BODY_BYTES } from "../services/limits.ts"
import { complain } from "./output.ts"

const HOW_TO_WRITE = "Nothing was sent. Put the text in quotes, or last and after --."

export const words = Argument.String("text").pipe(
  Argument.withDescription("The message, or - to read it from stdin"),
  Argument.atLeast(1),
)

const readStdin = async (): Promise<string> => {
  const chunks: Array<Buffer> = []
  let bytes = 0
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > MAX_BODY_BYTES) throw new Error(`it has more than ${MAX_BODY_BYTES} bytes`)
    chunks.push(chunk)
  }
  return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks))
}

export const bodyOf = (given: ReadonlyArray<string>): Effect.Effect<string, RelayError | CliError.UserError> => {
  // The parser takes flags from anywhere, so it would silently cut them out of a sentence.
  const isUnbroken = process.argv.some((_, start) => given.every((word, at) => process.argv[start + at] === word))
  if (given.length > 1 && !isUnbroken) {
    const cause = "A flag stands among the words of the text, and may be a part of it."
    return Effect.fail(new CliError.UserError({ cause, userMessage: cause }))
  }
  if (given.join(" ") !== "-") return Effect.succeed(given.join(" "))
  return Effect.tryPromise({
    try: readStdin,
    catch: (error) =>
      refuse(
        "invalid_input",
        `Cannot send stdin as UTF-8 text: ${messageOf(error)}. Put it in a file, and send its path.`,
      ),
  })
}

const namesRecipient = (): boolean => {
  const options = { home: { type: "string" }, "log-level": { type: "string" } } as const
  const [command, recipient] = parseArgs({ options, strict: false }).positionals
  return (command === "send" || command === "ask") && recipient !== undefined
}

/** Flags such as `-h` run in place of a command, and succeed. A command line that is to send something has none. */
export const sendingOrFailing = <A, E, R>(run: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  namesRecipient()
    ? run.pipe(
        Effect.provide(CliConfig.layer({ builtIns: [GlobalFlag.LogLevel] })),
        Effect.tapError((error) => Effect.sync(() => CliError.isCliError(error) && complain(HOW_TO_WRITE))),
      )
    : run

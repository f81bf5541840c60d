import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { createReadStream, createWriteStream, openSync, rmSync } from "node:fs"
import { resolve } from "node:path"
import type { Writable } from "node:stream"
import { finished } from "node:stream/promises"
import { relayHome } from "../layers/home.ts"
import { exportTeam } from "../layers/journal/archive.ts"
import { Database } from "../layers/journal/Database.ts"
import { importTeam } from "../layers/journal/restore.ts"
import type { VisitorServices } from "../layers/Visitor.ts"
import { printable } from "../programs/table.ts"
import { messageOf, refuse, type RelayError } from "../services/Errors.ts"
import { Journal } from "../services/Journal.ts"
import { type Failure, visiting } from "./access.ts"
import { readConfig } from "./configFile.ts"
import { makeProgress } from "./output.ts"

const MILLIS_BY_UNIT: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

/** Fills a new file that only its owner can read. It never overwrites one, and leaves none that is half written. */
const intoNewFile = <E, R>(
  file: string,
  fill: (descriptor: number) => Effect.Effect<void, E, R>,
): Effect.Effect<void, E | RelayError, R> =>
  Effect.try({
    try: () => openSync(file, "wx", 0o600),
    catch: (error) =>
      refuse("invalid_input", `Cannot create ${file} (${messageOf(error)}). Name a file that does not exist yet.`),
  }).pipe(
    Effect.flatMap((descriptor) =>
      Effect.onError(fill(descriptor), () => Effect.sync(() => rmSync(file, { force: true }))),
    ),
  )

const cannotWrite = (error: unknown): RelayError =>
  refuse("unavailable", `Cannot write the export: ${messageOf(error)}`)

/** `export` and `import` work on the journal that a configuration file names, or else on the home's present one. */
export interface Source {
  readonly home: string | undefined
  readonly config: string | undefined
}

const visitingSource = Effect.fnUntraced(function* <A, E>(
  source: Source,
  program: Effect.Effect<A, E, VisitorServices>,
  create = false,
) {
  const config = source.config === undefined ? undefined : yield* readConfig(source.config)
  return yield* visiting({ home: relayHome(source.home ?? config?.home), config, create }, program)
})

const textOf = (file: string): Stream.Stream<string, RelayError> =>
  Stream.fromReadableStream({
    evaluate: () =>
      ReadableStream.from<Buffer<ArrayBuffer>>(createReadStream(file)).pipeThrough(
        new TextDecoderStream("utf-8", { fatal: true }),
      ),
    onError: (error) =>
      refuse(
        "invalid_input",
        Predicate.hasProperty(error, "code") && error.code === "ERR_ENCODING_INVALID_ENCODED_DATA"
          ? `${file} is not valid UTF-8, so nothing was imported. Give the file as \`agent-relay export FILE\` wrote it, or convert it back to UTF-8.`
          : `Cannot read ${file}: ${messageOf(error)}`,
      ),
  })

export const importJournal = (source: Source, file: string): Effect.Effect<{ imported: number }, Failure> => {
  const progress = makeProgress()
  const lines = Stream.splitLines(textOf(file))
  return Effect.map(
    visitingSource(
      source,
      importTeam(lines, (records) => progress(`Imported ${records} records`)),
      true,
    ),
    (imported) => ({ imported }),
  )
}

export const exportJournal = (source: Source, file: string | undefined): Effect.Effect<void, Failure> => {
  const progress = makeProgress()
  let count = 0
  const into = (output: Writable) =>
    exportTeam((records) =>
      Effect.callback<void, RelayError>((resume) => {
        progress(`Exported ${(count += records.length)} records`)
        const lines = printable(records.map((record) => `${JSON.stringify(record)}\n`).join(""))
        output.write(lines, (error) => resume(error ? Effect.fail(cannotWrite(error)) : Effect.void))
      }),
    )
  const intoFile = Effect.fnUntraced(function* (fd: number) {
    const output = createWriteStream("", { fd, flush: true }).on("error", () => {})
    yield* into(output)
    yield* Effect.tryPromise({ try: () => finished(output.end()), catch: cannotWrite })
  })
  return visitingSource(source, file === undefined ? into(process.stdout) : intoNewFile(file, intoFile))
}

export const backup = (home: string, file: string): Effect.Effect<{ file: string }, Failure> =>
  visiting(
    { home },
    Effect.gen(function* () {
      const { backup } = yield* Database
      if (backup === undefined)
        return yield* refuse(
          "invalid_input",
          "This journal is not a file. Use `agent-relay export`, or the database's own tools.",
        )
      process.stderr.write("Copying the journal…\n")
      yield* intoNewFile(file, () => backup(file))
      return { file: resolve(file) }
    }),
  )

export const prune = Effect.fnUntraced(function* (
  home: string,
  age: string,
  dryRun: boolean,
): Effect.fn.Return<{ pruned: number }, Failure> {
  const [, amount, unit = ""] = /^(\d+)\s*([smhd])$/.exec(age.trim()) ?? []
  const millis = Number(amount) * (MILLIS_BY_UNIT[unit] ?? NaN)
  if (Number.isNaN(millis))
    return yield* refuse(
      "invalid_input",
      `${JSON.stringify(age)} is no age. Give --older-than such as 30d, 12h, 15m or 0s.`,
    )
  const progress = makeProgress()
  const onProgress = (count: number): void => progress(`${count} so far`)
  const pruning = Journal.use(({ history, now }) => history.prune({ before: now() - millis, dryRun, onProgress }))
  return { pruned: yield* visiting({ home }, pruning) }
})

import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { readdirSync, readFileSync } from "node:fs"
import { basename, join } from "node:path"
import { zstdDecompressSync } from "node:zlib"

const LOG_NAME = /^session(?:\.v(\d+))?\.jsonl(?:\.zstd)?$/

export interface StoredLog {
  readonly id: string
  readonly file: string
}

/** Each session's log in `<root>/<project>/<id>/`. A migration leaves older formats beside the newest. */
export function listLogs(root: string): Array<StoredLog> {
  const logs = readdirSync(root, { recursive: true, withFileTypes: true })
    .flatMap(({ name, parentPath }) => {
      const match = LOG_NAME.exec(name)
      return match ? { id: basename(parentPath), file: join(parentPath, name), format: Number(match[1] ?? 0) } : []
    })
    .toSorted((a, b) => a.format - b.format)
  return [...new Map(logs.map((log) => [log.id, log])).values()]
}

/** DSH appends one frame for each batch of whole lines, and Node decodes only one frame a call. */
function* batches(file: string): Generator<string> {
  let rest = readFileSync(file)
  if (!file.endsWith(".zstd")) return yield rest.toString()
  while (rest.length > 0) {
    const frame: unknown = zstdDecompressSync(rest, { info: true })
    const { buffer, engine } = frame as { buffer: Buffer; engine: { bytesWritten: number } }
    if (buffer.length === 0) throw new Error("its last write is incomplete")
    yield buffer.toString()
    rest = rest.subarray(engine.bytesWritten)
  }
}

const text = Schema.optionalKey(Schema.String)
const count = Schema.optionalKey(Schema.Finite)
const Source = Schema.optionalKey(Schema.Struct({ kind: text, plugin: text, callId: text, round: count }))
const Content = Schema.optionalKey(
  Schema.Array(Schema.Struct({ text, content: Schema.optionalKey(Schema.Array(Schema.Struct({ text }))) })),
)

/** The fields that the audit reads, of the header and of every kind of event. */
const LogRecord = Schema.Struct({
  type: Schema.String,
  seq: count,
  seedLength: count,
  agentPreset: text,
  data: Schema.optionalKey(
    Schema.Struct({
      agentPreset: text,
      name: text,
      callId: text,
      arguments: Schema.optionalKey(Schema.Unknown),
      source: Source,
      content: Content,
      message: Schema.optionalKey(Schema.Struct({ source: Source, content: Content })),
    }),
  ),
})
export type LogRecord = typeof LogRecord.Type

const decodeRecord = Schema.decodeUnknownOption(LogRecord)

/** Throws where the log is damaged, after giving all that comes before. Other plugins' events may not fit, and are left out. */
export function* readLog(file: string): Generator<LogRecord> {
  for (const batch of batches(file))
    for (const line of batch.split("\n")) if (line !== "") yield* Option.toArray(decodeRecord(JSON.parse(line)))
}

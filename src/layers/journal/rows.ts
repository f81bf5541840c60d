import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { type Fragment, fragment, literal, type Statement } from "effect/sql/Statement"
import { camelToSnake } from "effect/String"
import type { MessageRecord } from "../../services/Message.ts"

/** Some of a table's columns, and how to run a statement that gives exactly those. */
export interface Reader<A> {
  readonly columns: Fragment
  readonly from: (statement: Statement<unknown>) => Effect.Effect<Array<A>, SqlError>
}

/** Rows are read as arrays, because the driver takes longer to name their values than to find them. */
export const readerOf = <A>(fields: ReadonlyArray<keyof A & string>): Reader<A> => {
  const blank = Object.fromEntries(fields.map((field) => [field, null]))
  const toRecord = (values: ReadonlyArray<unknown>): A => {
    const record: Record<string, unknown> = { ...blank }
    fields.forEach((field, index) => (record[field] = values[index]))
    return record as A
  }
  return {
    columns: fragment([literal(fields.map(camelToSnake).join(", "))]),
    from: (statement) => Effect.map(statement.values, (rows) => rows.map(toRecord)),
  }
}

/** No text column can hold a NUL: SQLite would end the text there, and PostgreSQL would fail the transaction. */
export const storable = (value: unknown): unknown =>
  typeof value === "string" ? value.replaceAll("\0", "\ufffd") : value

export const toColumns = (record: object): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(record).flatMap(([field, value]) =>
      value === undefined ? [] : [[camelToSnake(field), storable(value)]],
    ),
  )

export const draftFields = [
  "id",
  "sender",
  "recipient",
  "address",
  "copies",
  "kind",
  "mode",
  "taskId",
  "replyTo",
  "about",
  "role",
  "cwd",
  "automatic",
  "trust",
  "chain",
  "hop",
  "chatter",
  "createdAt",
  "expiresAt",
] as const satisfies ReadonlyArray<keyof MessageRecord>

const headerFields = [
  ...draftFields,
  ...(["seq", "state", "attempt", "deliveredBy", "settledAt", "settledBy", "reason"] as const),
]

const messages = readerOf<Omit<MessageRecord, "body"> & { body?: Uint8Array }>([
  ...headerFields,
  "outcome",
  "progress",
  "body",
])

const OUTCOME = `CASE WHEN kind = 'task' THEN (
  SELECT CASE WHEN tasks.state = 'cancelled' THEN 'cancelled' ELSE tasks.outcome END FROM tasks WHERE tasks.id = messages.id
) END`
const PROGRESS = `CASE WHEN role = 'outcome' AND kind <> 'failed' THEN (
  SELECT substr(progress, 1, 2000) FROM tasks WHERE tasks.id = messages.about
) END`

const withBody = (body: string): Fragment =>
  fragment([literal([...headerFields.map(camelToSnake), OUTCOME, PROGRESS, body].join(", "))])

export const messageColumns = withBody("body")

/** With only the start of the body. */
export const previewColumns = withBody("substr(body, 1, 400)")

/** For settlements, which may cover a whole mailbox and have no use for its text. */
export const headerColumns = readerOf<MessageRecord>(headerFields).columns

const decoder = new TextDecoder("utf-8", { ignoreBOM: true })

export const bodyText = (bytes: Uint8Array | undefined): string => decoder.decode(bytes)

/** Runs a statement that gives one of those sets of columns. Oldest first: `RETURNING` promises no order. */
export const mailFrom = (statement: Statement<unknown>): Effect.Effect<Array<MessageRecord>, SqlError> =>
  Effect.map(messages.from(statement), (rows) =>
    rows.map((row) => ({ ...row, body: bodyText(row.body) })).sort((a, b) => a.seq - b.seq),
  )

/** What a message takes besides its body, roughly. */
const HEADER_BYTES = 400

/** The leading messages that fit in `maxBytes`, and always the first. */
export const within = <Row extends { readonly bytes: number }>(
  rows: ReadonlyArray<Row>,
  maxBytes: number,
): Array<Row> => {
  let total = 0
  return rows.filter((row, index) => (total += row.bytes + HEADER_BYTES) <= maxBytes || index === 0)
}

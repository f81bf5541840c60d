import type * as SqlClient from "effect/sql/SqlClient"
import type { Fragment } from "effect/sql/Statement"
import { camelToSnake } from "effect/String"
import type { MessageRecord } from "../../services/Message.ts"

/** A select list that gives snake_case columns their field names, at no cost per row. */
export const selectList = (fields: ReadonlyArray<string>): string =>
  fields.map((field) => `${camelToSnake(field)} AS "${field}"`).join(", ")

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
  "answers",
  "automatic",
  "trust",
  "hop",
  "chatter",
  "createdAt",
  "expiresAt",
] as const satisfies ReadonlyArray<keyof MessageRecord>

const messageList = selectList([
  ...draftFields,
  "seq",
  "state",
  "attempt",
  "deliveredBy",
  "settledAt",
  "settledBy",
  "reason",
  "outcome",
])

export const messageColumns = (sql: SqlClient.SqlClient): Fragment => sql.literal(`${messageList}, body`)

/** For settlements, which may cover a whole mailbox and have no use for its text. */
export const headerColumns = (sql: SqlClient.SqlClient): Fragment => sql.literal(messageList)

export type MessageRow = Omit<MessageRecord, "body"> & { readonly body?: Uint8Array }

const decoder = new TextDecoder("utf-8", { ignoreBOM: true })

/** Oldest first: `RETURNING` promises no order. */
export const toMail = (rows: ReadonlyArray<MessageRow>): Array<MessageRecord> =>
  rows.map((row) => ({ ...row, body: decoder.decode(row.body) })).sort((a, b) => a.seq - b.seq)

/** The leading rows that fit in `maxBytes`, and always the first. */
export const within = <Row extends { readonly bytes: number }>(
  rows: ReadonlyArray<Row>,
  maxBytes: number,
): Array<Row> => {
  let total = 0
  return rows.filter((row, index) => (total += row.bytes) <= maxBytes || index === 0)
}

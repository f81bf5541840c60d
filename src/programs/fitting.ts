import type { HarnessName, MemberRecord } from "../services/Member.ts"
import type { Caller } from "../services/Relay.ts"

// A host cuts the middle out of a long tool result. Mail in that part would count as read, and never be seen.

/** Under what each host lets through: 12,000 bytes for a model that Codex does not know, and 50,000 in DSH. */
const RESULT_BYTES: Readonly<Record<HarnessName, number>> = { codex: 11_000, dsh: 45_000, external: 4 * 1024 * 1024 }
const NOTE_BYTES = 120

/** MCP escapes a result twice, to as much as seven times its size, and the official client takes lines of 10 MiB. */
const MCP_BYTES = 1024 * 1024

/** How much mail one answer to this caller may hold. */
export const pageBytes = ({ member, overMcp }: Caller): number =>
  Math.min(RESULT_BYTES[member.harness], overMcp ? MCP_BYTES : Infinity)

const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value))

interface Text {
  readonly id: string
  readonly body: string
}

const partOf = ({ id, body }: Text, offset: number, room: number): string => {
  let length = 0
  let bytes = 0
  for (const character of body) {
    if ((bytes += jsonBytes(character) - 2) > room) break
    length += character.length
  }
  if (length === body.length) return body
  return `${body.slice(0, length)}\n[More follows: call relay_status with id=${id} and offset=${offset + length}.]`
}

/**
 * The messages from `offset` on, each with as much of its body as a Codex thread gets to see.
 * Others get them whole: DSH keeps what it cuts in a file, and a program cuts nothing.
 */
export const fitted = <A extends Text>(reader: MemberRecord, whole: ReadonlyArray<A>, offset = 0): ReadonlyArray<A> => {
  const messages = offset === 0 ? whole : whole.map((message) => ({ ...message, body: message.body.slice(offset) }))
  if (reader.harness !== "codex" || jsonBytes(messages) <= RESULT_BYTES.codex) return messages
  const headers = jsonBytes(messages.map((message) => ({ ...message, body: "" })))
  const share = (RESULT_BYTES.codex - headers - NOTE_BYTES * messages.length) / (jsonBytes(messages) - headers)
  return messages.map((message) => ({ ...message, body: partOf(message, offset, share * jsonBytes(message.body)) }))
}

export const fittedOne = <A extends Text>(reader: MemberRecord, message: A, offset?: number): A =>
  fitted(reader, [message], offset)[0] ?? message

import type { Waiting } from "../../services/Journal.ts"

export const MAX_TURN_BYTES = 64 * 1024
/** What the envelope adds to each message, roughly. */
export const ENVELOPE_BYTES = 300
export const MAX_TURN_MESSAGES = Math.floor(MAX_TURN_BYTES / ENVELOPE_BYTES)

/**
 * The mail for one turn: the oldest of `leading`, with quiet mail in the room that is left.
 * A task goes alone, so that the turn's answer belongs to one asker.
 */
export const nextBatch = (leading: ReadonlyArray<Waiting>, quiet: ReadonlyArray<Waiting>): Array<Waiting> => {
  const [first] = leading
  if (first === undefined) return []
  if (first.kind === "task") return [first]
  const batch: Array<Waiting> = []
  let room = MAX_TURN_BYTES
  for (const queue of [leading, quiet]) {
    for (const message of queue) {
      room -= message.bytes + ENVELOPE_BYTES
      if (message.kind === "task" || (room < 0 && message !== first)) {
        room += message.bytes + ENVELOPE_BYTES
        break
      }
      batch.push(message)
    }
  }
  return batch
}

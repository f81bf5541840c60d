import * as Effect from "effect/Effect"
import type { JournalError } from "../../services/Errors.ts"
import type { Gate, Mailboxes, Waiting } from "../../services/Mailboxes.ts"
import type { Mode } from "../../services/Message.ts"
import type { TaskRecord } from "../../services/Task.ts"

export const MAX_TURN_BYTES = 64 * 1024
/** What the envelope adds to each message, roughly. */
export const ENVELOPE_BYTES = 300
export const MAX_TURN_MESSAGES = Math.floor(MAX_TURN_BYTES / ENVELOPE_BYTES)

/**
 * The mail for one turn: the oldest of `leading`, with quiet mail in the room that is left.
 * What belongs to a task goes with nothing else, so that the turn's result is that task's.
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
      if (message.kind === "task" || message.owner !== first.owner || (room < 0 && message !== first)) {
        room += message.bytes + ENVELOPE_BYTES
        break
      }
      batch.push(message)
    }
  }
  return batch
}

export interface Recipient {
  readonly gate: Gate
  /** Its tasks that are under way. */
  readonly tasks: ReadonlyArray<TaskRecord>
  /** It has no turns to keep apart, and takes messages one by one. */
  readonly singly: boolean
}

/** The mail that is next in line, and how it goes in. `limit` bounds how much of a backlog is read. */
export const nextInLine = Effect.fnUntraced(function* (
  { waiting }: Mailboxes,
  { gate, tasks, singly }: Recipient,
  limit: number,
): Effect.fn.Return<{ readonly mode: Mode; readonly leading: ReadonlyArray<Waiting> } | undefined, JournalError> {
  // While the worker's turns fail, a task that has met the outage finds out when it is over.
  const retry = tasks.some(({ stage }) => stage === "retry") ? yield* waiting(gate, "reminder", 1) : []
  if (retry.length > 0) return { mode: "followup", leading: retry }

  const steers = yield* waiting(gate, "steer", singly ? 1 : MAX_TURN_MESSAGES)
  // Mail for one task never joins a turn that is not that task's. It is first in line for a turn of its own.
  const joining = steers.filter(
    ({ owner }) => singly || owner === null || tasks.some(({ id, stage }) => id === owner && stage === "turn"),
  )
  if (joining.length > 0) return { mode: "steer", leading: joining }
  const followups = steers.length > 0 ? steers : yield* waiting(gate, "followup", limit)
  if (followups.length > 0) return { mode: "followup", leading: followups }

  // Quiet mail joins whichever turn comes next, which must then not be a task's.
  if (!singly && tasks.some(({ stage, memory }) => stage === "turn" || memory.background.length > 0)) return undefined
  const quiet = yield* waiting(gate, "quiet", limit)
  return quiet.length > 0 ? { mode: "quiet", leading: quiet } : undefined
})

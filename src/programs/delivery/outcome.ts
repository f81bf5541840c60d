import * as Effect from "effect/Effect"
import { Settings } from "../../services/Config.ts"
import type { JournalError } from "../../services/Errors.ts"
import type { Conversation, Turn, Unreachable } from "../../services/Harness.ts"
import { type Attempt, Journal, type Notices } from "../../services/Journal.ts"
import type { Chain, MessageRecord } from "../../services/Message.ts"
import { failureNotices, outcomeOf } from "../notices.ts"

const UNANSWERED_PULL =
  "The recipient read the task in its inbox, in a turn that ended with no explicit reply. Ask again if you still need the answer."

const whyItEnded = ({ status, cause }: Turn): string =>
  `The turn that took in your message ${status === "failed" ? "failed" : "was interrupted"}${cause ? `: ${cause.slice(0, 1000)}` : ""}. It was delivered, and will not be sent again by itself.`

const cutAt = (text: string, maxBytes: number): string => {
  const bytes = Buffer.from(text)
  if (bytes.length <= maxBytes) return text
  return `${bytes.toString("utf8", 0, maxBytes)}\n[Cut at ${maxBytes} of ${bytes.length} bytes (maxBodyBytes). Ask for the rest in a file.]`
}

/** Waits for the end of an attempt's turn, and commits what its senders are owed: an answer, a notice or nothing. */
export const recordOutcome = Effect.fnUntraced(function* (
  conversation: Conversation,
  attempt: Attempt,
  cause: () => Chain | undefined,
): Effect.fn.Return<void, Unreachable | JournalError, Journal | Settings> {
  const journal = yield* Journal
  const { maxBodyBytes } = yield* Settings
  const { callId } = attempt
  if (callId !== null) {
    const call = { ...attempt, callId }
    const lost = yield* conversation.lostResult(call)
    if (lost || !attempt.task) return yield* journal.attempts.confirm(attempt.id, callId, lost)
    yield* conversation.turnEnd(call)
    const notices = failureNotices(journal.now(), ({ kind }) => (kind === "task" ? UNANSWERED_PULL : undefined))
    return yield* journal.attempts.close(attempt.id, "running", { state: "accepted", notices })
  }
  const turn = yield* conversation.outcome(attempt)
  if (turn.status === "completed" && !attempt.task)
    return yield* journal.attempts.close(attempt.id, "running", { state: "accepted" })
  const now = journal.now()
  const joined = attempt.task && turn.sharedWith.length > 0 ? yield* journal.attempts.mailOf(turn.sharedWith) : []

  /** The asker's own later input does not make a turn shared. Anyone else's does. */
  const isShared = (task: MessageRecord): boolean =>
    turn.sharedWith.some((id) => !joined.some((other) => other.attempt === id)) ||
    joined.some((other) => other.sender !== task.sender)

  const problem = (message: MessageRecord): string | undefined => {
    const isTask = message.kind === "task"
    const startedTurn = attempt.mode === "followup" || turn.sharedWith.length === 0
    if (turn.status !== "completed") return isTask || startedTurn ? whyItEnded(turn) : undefined
    if (!isTask) return undefined
    if (isShared(message)) {
      return "The task was delivered, but the recipient's user or another sender joined its turn, which ended with no explicit reply. Ask again if you still need the answer."
    }
    return /\S/.test(turn.finalText) ? undefined : "The task's turn ended with no reply and no final text."
  }

  const notices: Notices = (mail) => [
    ...failureNotices(now, problem)(mail),
    ...mail
      .filter((message) => message.kind === "task" && problem(message) === undefined)
      .map((task) => outcomeOf(task, "complete", cutAt(turn.finalText, maxBodyBytes), now, cause())),
  ]
  yield* journal.attempts.close(attempt.id, "running", { state: "accepted", notices })
})

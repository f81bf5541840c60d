import type { Notices } from "../services/Journal.ts"
import { type Chain, type Draft, type MessageRecord, type Mode, Trust } from "../services/Message.ts"
import { nextHop } from "./guards.ts"
import { messageId } from "./ids.ts"

/**
 * A quiet word from the relay to a message's sender, in its recipient's name.
 * The same message and `topic` give the same id, so it is stored once however often it is caused.
 */
export const noticeAbout = (
  original: MessageRecord,
  { body, now, topic = body }: { readonly body: string; readonly now: number; readonly topic?: string },
): Draft => ({
  ...nextHop(original),
  id: messageId("notice", original.id, topic),
  sender: original.recipient,
  recipient: original.sender,
  address: "",
  copies: 1,
  kind: "progress",
  mode: "quiet",
  taskId: original.taskId,
  replyTo: original.id,
  answers: null,
  automatic: 1,
  trust: Trust.allowed,
  createdAt: now,
  expiresAt: null,
  body,
})

/** A task's outcome, which wakes its asker. A turn's final text is the worker's own, and is trusted no further than its mail. */
export const outcomeOf = (
  task: MessageRecord,
  kind: "complete" | "failed",
  body: string,
  now: number,
  cause?: Chain,
): Draft => ({
  ...noticeAbout(task, { body, now, topic: "outcome" }),
  ...nextHop(cause ?? task),
  kind,
  mode: "followup",
  answers: task.id,
  trust: kind === "complete" ? Trust.ordinary : Trust.allowed,
})

/** Tells a worker, in its asker's name, to drop a task whose turn the relay cannot stop. */
export const cancellationOf = (task: MessageRecord, mode: Mode, now: number): Draft => ({
  ...noticeAbout(task, { body: "This task was cancelled. Stop working on it; no answer is needed.", now }),
  sender: task.sender,
  recipient: task.recipient,
  mode,
})

/** Tells each sender what went wrong. What the relay itself wrote never gets a notice, so notices cannot loop. */
export const failureNotices =
  (now: number, cause: string | ((message: MessageRecord) => string | undefined)): Notices =>
  (mail) =>
    mail.flatMap((message) => {
      const body = typeof cause === "string" ? cause : cause(message)
      if (message.automatic || body === undefined) return []
      return message.kind === "task"
        ? outcomeOf(message, "failed", body, now)
        : { ...noticeAbout(message, { body, now }), kind: "failed" }
    })

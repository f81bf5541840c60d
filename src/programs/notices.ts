import type { Notices } from "../services/Journal.ts"
import { type Chain, type Draft, type MessageRecord, Trust } from "../services/Message.ts"
import { nextHop } from "./guards.ts"
import { messageId } from "./ids.ts"

/** What the relay writes back to a message's sender, in its recipient's name. Only a task's wakes anyone. */
export const replyOnBehalf = (
  original: MessageRecord,
  reply: {
    readonly kind: "complete" | "failed"
    readonly body: string
    readonly now: number
    readonly cause?: Chain | undefined
  },
): Draft => {
  const isTask = original.kind === "task"
  return {
    ...nextHop(reply.cause ?? original),
    id: messageId("reply", original.id, isTask ? "" : reply.body),
    sender: original.recipient,
    recipient: original.sender,
    address: "",
    copies: 1,
    kind: reply.kind,
    mode: isTask ? "followup" : "quiet",
    taskId: original.taskId,
    replyTo: original.id,
    answers: isTask ? original.id : null,
    automatic: 1,
    trust: reply.kind === "failed" ? Trust.allowed : Trust.ordinary,
    createdAt: reply.now,
    expiresAt: null,
    body: reply.body,
  }
}

/** Tells each sender what went wrong. What the relay itself wrote never gets a notice, so notices cannot loop. */
export const failureNotices =
  (now: number, cause: string | ((message: MessageRecord) => string | undefined)): Notices =>
  (mail) =>
    mail.flatMap((message) => {
      const body = typeof cause === "string" ? cause : cause(message)
      return message.automatic || body === undefined ? [] : replyOnBehalf(message, { kind: "failed", body, now })
    })

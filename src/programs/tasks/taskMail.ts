import { type Chain, type Draft, type MessageRecord, Trust } from "../../services/Message.ts"
import type { TaskRecord } from "../../services/Task.ts"
import { nextHop } from "../guards.ts"
import { noticeAbout } from "../notices.ts"
import { outcomeIdOf, type OwedMail } from "./transitions.ts"

const stopText = ({ state }: TaskRecord): string =>
  `This task ${state === "cancelled" ? "was cancelled" : "has failed"}, and the tasks that you gave for it are cancelled. Stop working on it; no answer is needed.`

/** Text from a turn has not passed the check that a send gets. */
export const cutAt = (text: string, maxBytes: number): string => {
  const bytes = Buffer.from(text)
  if (bytes.length <= maxBytes) return text
  const kept = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, maxBytes), { stream: true })
  return `${kept}\n[Cut at ${maxBytes} of ${bytes.length} bytes (maxBodyBytes). Ask for the rest in a file.]`
}

interface Occasion {
  readonly task: TaskRecord
  /** The message that carries the task. */
  readonly message: MessageRecord
  /** What last woke the worker, if the mail follows from its turns. */
  readonly cause: Chain | undefined
  readonly maxBytes: number
}

export const draftOf = (owed: OwedMail, { task, message, cause, maxBytes }: Occasion): Draft => {
  const notice = noticeAbout(message, {
    body: owed._tag === "StopNotice" ? stopText(task) : owed.text,
    now: task.updatedAt,
    topic: owed._tag === "StopNotice" ? owed._tag : `${owed._tag} ${task.revision}`,
  })
  const waking = { ...notice, ...(cause && nextHop(cause)), mode: "followup", about: task.id } as const
  const toWorker = { sender: task.asker, recipient: task.worker }
  switch (owed._tag) {
    case "Outcome":
      return {
        ...waking,
        id: outcomeIdOf(task.id),
        kind: owed.failed ? "failed" : "complete",
        body: owed.quoted ? cutAt(owed.text, maxBytes) : owed.text,
        role: "outcome",
        trust: owed.quoted ? Trust.ordinary : Trust.allowed,
      }
    case "Reminder": {
      // Waiting out an outage is no loop, however many tries it takes.
      const { chain, hop, chatter } = owed.isRetry ? { ...notice, hop: 1, chatter: 1 } : waking
      return { ...waking, ...toWorker, chain, hop, chatter, role: "reminder" }
    }
    case "StallNotice":
      return waking
    case "StopNotice":
      return { ...notice, ...toWorker, mode: owed.mode }
    case "LateResult":
      return { ...notice, kind: "message", body: cutAt(owed.text, maxBytes), trust: Trust.ordinary }
  }
}

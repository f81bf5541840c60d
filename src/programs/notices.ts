import { type Draft, type MessageRecord, Trust } from "../services/Message.ts"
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
  ...nextHop({ ...original, chain: original.chain ?? original.id }),
  id: messageId("notice", original.id, topic),
  sender: original.recipient,
  recipient: original.sender,
  address: "",
  copies: 1,
  kind: "progress",
  mode: "quiet",
  taskId: original.taskId,
  replyTo: original.id,
  about: null,
  role: null,
  cwd: null,
  automatic: 1,
  trust: Trust.allowed,
  createdAt: now,
  expiresAt: null,
  body,
})

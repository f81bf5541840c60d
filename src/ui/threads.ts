import type { Message } from "../services/Message.ts"

export interface Thread {
  readonly key: string
  /** Oldest first. */
  readonly messages: Array<Message>
}

/** Groups a page of history, newest first, by task and by reply. The thread with the newest message leads. */
export const threadsOf = (page: ReadonlyArray<Message>): Array<Thread> => {
  const keyById = new Map<string, string>()
  const threads = new Map<string, Thread>()
  for (const message of page.toReversed()) {
    const { id, taskId, replyTo } = message
    const key = taskId ?? (replyTo === undefined ? id : (keyById.get(replyTo) ?? replyTo))
    const thread = threads.get(key) ?? { key, messages: [] }
    thread.messages.push(message)
    keyById.set(id, key)
    threads.delete(key)
    threads.set(key, thread)
  }
  return [...threads.values()].reverse()
}

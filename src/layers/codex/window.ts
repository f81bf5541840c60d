import * as Effect from "effect/Effect"
import { runningCommands } from "./activity.ts"
import type { Link } from "./Link.ts"
import { load, type LoadError } from "./loading.ts"

/**
 * Codex keeps a thread loaded for a minute after its window has closed, and does not say who is subscribed.
 * But a resume with a `config`, even an empty one, reloads an idle thread exactly if nobody is.
 * The thread stays subscribed for the delivery that usually follows.
 */
export const checkWindow = Effect.fnUntraced(function* (
  link: Link,
  threadId: string,
): Effect.fn.Return<void, LoadError> {
  const { table } = link
  const thread = table.get(threadId)
  const isAtRest = (): boolean => thread.isLoaded && !thread.isActive && !thread.expecting
  // A reload would lose the tools that the relay gave a thread of its own making, and would end running commands.
  if (link.observer.known().find(({ nativeId }) => nativeId === threadId)?.origin !== "found") return
  if (!isAtRest() || (yield* runningCommands(link, threadId)).length > 0 || !isAtRest()) return
  if (thread.subscribed) {
    table.unsubscribed(thread)
    link.tell("thread/unsubscribe", { threadId })
  }
  const { unloads } = thread
  yield* load(link, threadId, { config: {} })
  if (thread.unloads === unloads) return
  thread.woken = 1
  table.report(thread)
})

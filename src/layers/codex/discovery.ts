import * as Effect from "effect/Effect"
import { makeSignal } from "../../programs/listeners.ts"
import { latestTurn } from "./history.ts"
import { type Link, readThread } from "./Link.ts"
import { release } from "./loading.ts"
import type { RpcError } from "./rpc.ts"
import type { TrackedThread } from "./TrackedThread.ts"
import { isOurs, recordOf } from "./turns.ts"

/** When the user last began a turn, for a thread whose turns this connection has not heard. */
const promptedInHistory = (link: Link, threadId: string): Effect.Effect<number | undefined, RpcError> =>
  Effect.map(latestTurn(link, threadId), (turn) =>
    turn?.startedAt && !recordOf(turn).inputs.some(isOurs) ? turn.startedAt * 1000 : undefined,
  )

const inspect = Effect.fnUntraced(
  function* (link: Link, thread: TrackedThread) {
    const isNew = thread.info === undefined
    thread.stale = false
    yield* readThread(link, thread.id)
    if (!link.table.isConversation(thread)) return
    const member = link.observer.known().find(({ nativeId }) => nativeId === thread.id)
    const stored = member?.promptedAt ?? 0
    // A thread that was opened before this connection shows only when it was made.
    const createdAt = (member?.openedAt ?? thread.openedAt) ? undefined : thread.info?.createdAt
    const promptedAt = thread.promptedAt ?? (isNew ? yield* promptedInHistory(link, thread.id) : undefined) ?? 0
    if (promptedAt > stored) thread.woken ??= 0
    link.table.report(thread, {
      activeAt: Math.max(promptedAt, thread.openedAt ?? (thread.info?.updatedAt ?? 0) * 1000) || undefined,
      promptedAt: promptedAt > stored ? promptedAt : undefined,
      ...(createdAt && { openedAt: createdAt * 1000 }),
    })
  },
  // The thread may have closed since it was listed.
  Effect.catchTag("Refused", () => Effect.void),
)

const inspectStale = (link: Link): Effect.Effect<void, RpcError> =>
  link.starting.withPermit(
    Effect.suspend(() => {
      const stale = [...link.table.threads.values()].filter((thread) => thread.stale)
      return Effect.forEach(stale, (thread) => inspect(link, thread), { discard: true, concurrency: 8 })
    }),
  )

/** Compares the table with the server's list of loaded threads, which repairs any notification that was missed. */
export const census = Effect.fnUntraced(function* (link: Link): Effect.fn.Return<void, RpcError> {
  const { table, observer } = link
  const loaded = new Set((yield* link.request("thread/loaded/list", {})).data)
  for (const id of loaded) table.get(id)
  for (const thread of table.threads.values()) {
    if (loaded.has(thread.id) !== thread.isLoaded || thread.isActive) thread.stale = true
    else if (!thread.isLoaded && thread.users === 0 && thread.changes.isEmpty()) table.threads.delete(thread.id)
  }
  yield* inspectStale(link)
  // Codex subscribes every client to every sub-agent, which would keep those threads loaded for ever.
  for (const thread of table.threads.values()) {
    release(link, thread)
    const parent = thread.info?.parentThreadId
    if (!parent || !thread.isLoaded || thread.isActive || thread.dismissed || table.threads.get(parent)?.subscribed)
      continue
    thread.dismissed = true
    link.tell("thread/unsubscribe", { threadId: thread.id })
  }
  for (const { nativeId, delivery, presence } of observer.known()) {
    if (nativeId === null || delivery === "pull" || presence === "unloaded") continue
    if (!table.threads.get(nativeId)?.isLoaded) observer.seen({ nativeId, presence: "unloaded" })
  }
})

/** Makes members of the user's conversations as they are loaded. */
export const discover = Effect.fnUntraced(function* (link: Link) {
  const due = makeSignal()
  yield* link.table.staleness.subscribe(due.raise)
  return yield* Effect.forever(Effect.andThen(inspectStale(link), due.wait))
})

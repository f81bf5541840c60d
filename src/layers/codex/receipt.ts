import * as Effect from "effect/Effect"
import { until } from "../../programs/listeners.ts"
import { monotonicNow } from "../../programs/time.ts"
import type { AttemptRef } from "../../services/Harness.ts"
import { turnInHistory } from "./history.ts"
import { type Link, readThread } from "./Link.ts"
import { load, type LoadError } from "./loading.ts"
import type { TrackedThread } from "./TrackedThread.ts"

const FIRST_LOOK_MS = 100
const LOOK_SPACING_MS = 250
const SLOW_LOOK_SPACING_MS = 2000

/** On a live server, input can be in neither the queue nor the history for a while, with the thread idle. */
export const LIVE_GRACE_MS = 3000
/** When nothing can be on its way in, a second look soon after the first is enough. */
export const SETTLED_GRACE_MS = 400

/** `blocked`: it stood behind the user's paused entries and was taken out. `foreign`: another process holds the thread. */
export type Fate = "present" | "absent" | "blocked" | "foreign"

export const listQueue = (link: Link, threadId: string) =>
  Effect.map(link.request("thread/queue/list", { threadId }), ({ data }) => data)

/**
 * Follows input that may have reached a thread, until it is in the history or can no longer get there.
 * Codex does not de-duplicate, so `absent` needs a thread that has stayed quiet for `graceMs` without it.
 */
export const follow = Effect.fnUntraced(function* (
  link: Link,
  thread: TrackedThread,
  attempt: AttemptRef,
  options: { readonly graceMs: number; readonly justSent: boolean },
): Effect.fn.Return<Fate, LoadError> {
  const threadId = thread.id
  const heard = until(
    thread.changes.subscribe,
    SLOW_LOOK_SPACING_MS,
    Effect.sync(() => thread.turnWith(attempt.id) && ("present" as const)),
  )
  let quiet: { readonly since: number; readonly starts: number } | undefined
  let stalled = false

  /** An interrupt pauses the queue, and starting one entry also runs all the others. */
  const unstall = Effect.fnUntraced(function* (queuedSubmissionId: string, alone: boolean) {
    const isPaused = stalled
    stalled = true
    if (alone) link.tell("thread/queue/start", { threadId, queuedSubmissionId })
    if (alone || !isPaused) return undefined
    const { deleted } = yield* link.request("thread/queue/delete", { threadId, queuedSubmissionId })
    return deleted ? ("blocked" as const) : undefined
  })

  const look = Effect.gen(function* () {
    // After a crash, history lags until the thread is resumed.
    yield* load(link, threadId)
    yield* readThread(link, threadId)
    const { starts, isActive, isLoaded } = thread
    const now = yield* monotonicNow
    // The queue is read first, because input only ever moves from there to the history.
    const queue = yield* listQueue(link, threadId)
    const entry = queue.find(({ clientUserMessageId }) => clientUserMessageId === attempt.id)
    if (entry === undefined && (yield* turnInHistory(link, attempt))) return "present" as const
    if (entry !== undefined && isLoaded) {
      quiet = undefined
      stalled &&= !isActive
      return isActive ? undefined : yield* unstall(entry.id, queue.length === 1)
    }
    if (!isLoaded && !options.justSent) return "foreign" as const
    if (!isLoaded || isActive || thread.starts !== starts) quiet = undefined
    else if (quiet?.starts !== starts) quiet = { since: now, starts }
    else if (now - quiet.since >= options.graceMs) return "absent" as const
    return undefined
  })

  const looking = Effect.gen(function* () {
    if (options.justSent && thread.subscribed) yield* Effect.sleep(FIRST_LOOK_MS)
    for (let looks = 0; ; looks++) {
      const fate = yield* look
      if (fate !== undefined) return fate
      const isSlow = looks > 8 && (thread.isActive || !thread.isLoaded)
      yield* Effect.sleep(isSlow ? SLOW_LOOK_SPACING_MS : LOOK_SPACING_MS)
    }
  })

  return yield* Effect.raceFirst(heard, looking)
})

/** While `effect` runs, a turn that begins is not taken for the user's. */
export const expecting = <A, E>(thread: TrackedThread, effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.acquireUseRelease(
    Effect.sync(() => (thread.expecting = true)),
    () => effect,
    () => Effect.sync(() => (thread.expecting = false)),
  )

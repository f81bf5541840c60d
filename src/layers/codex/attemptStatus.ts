import * as Effect from "effect/Effect"
import type { AttemptRef, CallRef, Finding } from "../../services/Harness.ts"
import { turnInHistory, turnsFrom } from "./history.ts"
import { type Link, readThread, watching } from "./Link.ts"
import { load, type LoadError } from "./loading.ts"
import { expecting, follow, listQueue, LIVE_GRACE_MS, SETTLED_GRACE_MS } from "./receipt.ts"

// Whether an attempt, or the result of a call, reached a thread's history.

export const find = Effect.fnUntraced(function* (
  link: Link,
  attempt: AttemptRef,
): Effect.fn.Return<Finding, LoadError> {
  const thread = link.table.get(attempt.nativeId)
  const known = yield* Effect.result(readThread(link, thread.id))
  if (known._tag === "Failure" && !known.failure.message.includes("not loaded")) return yield* known.failure
  if (known._tag === "Failure" || thread.info?.ephemeral) return "unknowable"
  // With the thread unloaded and the entry not in its queue, nothing is on its way in.
  const isSettled = !thread.isLoaded && (yield* Effect.orElseSucceed(listQueue(link, thread.id), () => [])).length === 0
  const options = { graceMs: isSettled ? SETTLED_GRACE_MS : LIVE_GRACE_MS, justSent: false }
  return yield* expecting(thread, follow(link, thread, attempt, options)).pipe(
    Effect.map((fate): Finding => (fate === "present" ? fate : fate === "foreign" ? "undecided" : "absent")),
    // An archived thread's history can be read, but not its queue.
    Effect.catchTag("Gone", (gone) =>
      Effect.flatMap(turnInHistory(link, attempt), (turn) => (turn ? Effect.succeed<Finding>("present") : gone)),
    ),
  )
})

/** A call that is still pending has no item, and one that was cut never gets one. */
export const lostResult = (link: Link, { callId, nativeId, createdAt }: CallRef): Effect.Effect<boolean, LoadError> => {
  const thread = link.table.get(nativeId)
  const [turnId, itemId] = callId.split(" ", 2)
  const probe = Effect.gen(function* () {
    yield* load(link, nativeId)
    const [turn] = yield* turnsFrom(link, nativeId, createdAt, ({ id }) => id === turnId)
    const item = turn?.items.find(({ id }) => id === itemId)
    if (item !== undefined) return item.status === "failed"
    return turn?.status === "inProgress" ? undefined : turn?.status === "interrupted" && thread.isLoaded
  })
  return Effect.catchTag(watching(link, thread, probe), "Gone", () => Effect.succeed(false))
}

import * as Effect from "effect/Effect"
import type { Harness, Sighting } from "../../services/Harness.ts"
import type { Link } from "./Link.ts"
import { type LoadError, release, startThread } from "./loading.ts"

/** Starts a lasting thread with the user's usual settings, narrowed if they would exceed `access`. */
export const createThread = Effect.fnUntraced(function* (
  link: Link,
  { cwd, title, access }: Parameters<Harness["create"]>[0],
): Effect.fn.Return<Sighting, LoadError> {
  const opened = yield* link.starting.withPermit(startThread(link, title, { cwd, atMost: access, isForWriter: false }))
  const thread = link.table.opened(opened, link.table.get(opened.thread.id).version)
  const sighting = link.table.sighting(thread)
  release(link, thread)
  return sighting
})

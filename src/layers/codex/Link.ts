import * as Effect from "effect/Effect"
import type * as Semaphore from "effect/Semaphore"
import { until } from "../../programs/listeners.ts"
import type { CodexTransport } from "../../services/CodexTransport.ts"
import type { Settings } from "../../services/Config.ts"
import type { Observer, Sighting } from "../../services/Harness.ts"
import type { Rpc, RpcError } from "./rpc.ts"
import type { ThreadTable } from "./ThreadTable.ts"
import type { TrackedThread } from "./TrackedThread.ts"

/** One initialized connection to a Codex server. What it knows ends with it. */
export interface Link extends Rpc {
  readonly settings: Settings["Service"]
  readonly transport: CodexTransport["Service"]
  readonly observer: Observer
  readonly table: ThreadTable
  /** Held while the relay starts a thread, so that discovery cannot take that thread for the user's. */
  readonly starting: Semaphore.Semaphore
}

/** Asks for a thread's real state, without subscribing to it or loading it. */
export const readThread = (
  link: Link,
  threadId: string,
  more?: Partial<Sighting>,
): Effect.Effect<TrackedThread, RpcError> =>
  Effect.suspend(() => {
    const { version } = link.table.get(threadId)
    return Effect.map(link.request("thread/read", { threadId }), ({ thread }) => link.table.read(thread, version, more))
  })

/** Notifications can be missed, so whatever waits for one also asks this often. */
export const RECHECK_MS = 5000
/** Waits for `probe` to give a value, and meanwhile keeps the thread's status true. */
export const watching = <A, E>(
  link: Link,
  thread: TrackedThread,
  probe: Effect.Effect<A | undefined, E>,
): Effect.Effect<A, E | RpcError> =>
  Effect.raceFirst(
    until(thread.changes.subscribe, RECHECK_MS, probe),
    Effect.forever(Effect.delay(readThread(link, thread.id), RECHECK_MS)),
  )

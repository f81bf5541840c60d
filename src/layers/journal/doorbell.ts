import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { closeSync, constants, openSync, watch, writeSync } from "node:fs"
import type { Database } from "./Database.ts"

type Doorbell = Pick<Database["Service"], "ring" | "onRing">

/**
 * SQLite cannot tell one process of another's commit, so hosts write to a small file that all of
 * them watch. Every failure here is ignored: the heartbeat finds the same changes, only later.
 */
export const openDoorbell = (file: string): Effect.Effect<Doorbell, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.try(() => openSync(file, constants.O_WRONLY | constants.O_CREAT, 0o600)),
    (descriptor) => Effect.sync(() => closeSync(descriptor)),
  ).pipe(
    Effect.map((descriptor): Doorbell => ({
      ring: () => {
        try {
          writeSync(descriptor, "\n", 0)
        } catch {}
      },
      onRing: (listener) =>
        Effect.acquireRelease(
          Effect.try(() => watch(file, { persistent: false }, () => listener(undefined)).on("error", () => {})),
          (watcher) => Effect.sync(() => watcher.close()),
        ).pipe(Effect.ignore),
    })),
    Effect.orElseSucceed((): Doorbell => ({ ring: () => {}, onRing: () => Effect.void })),
  )

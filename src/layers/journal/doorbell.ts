import { closeSync, constants, openSync, watch, writeSync } from "node:fs"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as SqlClient from "effect/sql/SqlClient"
import { makeSignal } from "../../programs/listeners.ts"
import type { Database } from "./Database.ts"

type Doorbell = Pick<Database["Service"], "ring" | "onRing">

/**
 * SQLite cannot tell one process of another's commit, so hosts write to a small file that all of
 * them watch. Every failure here is ignored: the heartbeat finds the same changes, only later.
 */
export const openDoorbell = (file: string, sql: SqlClient.SqlClient): Effect.Effect<Doorbell, never, Scope.Scope> => {
  const dataVersion = sql<{ data_version: number }>`PRAGMA data_version`.pipe(
    Effect.match({ onSuccess: ([row]) => row?.data_version, onFailure: () => NaN }),
    Effect.withTracerEnabled(false),
  )

  const onRing: Doorbell["onRing"] = Effect.fnUntraced(
    function* (listener) {
      const rang = makeSignal()
      yield* Effect.acquireRelease(
        Effect.try(() => watch(file, { persistent: false }, rang.raise).on("error", () => {})),
        (watcher) => Effect.sync(() => watcher.close()),
      )
      // A host hears its own ring too. The version moves only with other connections' commits.
      let heard: number | undefined
      const answer = Effect.map(Effect.andThen(rang.wait, dataVersion), (version) => {
        if (version !== heard) listener(undefined)
        heard = version
      })
      yield* Effect.forkScoped(Effect.forever(answer))
    },
    (listening) => Effect.ignore(listening),
  )

  return Effect.acquireRelease(
    Effect.try(() => openSync(file, constants.O_WRONLY | constants.O_CREAT, 0o600)),
    (descriptor) => Effect.sync(() => closeSync(descriptor)),
  ).pipe(
    Effect.map((descriptor): Doorbell => ({
      onRing,
      ring: () => {
        try {
          writeSync(descriptor, "\n", 0)
        } catch {}
      },
    })),
    Effect.orElseSucceed((): Doorbell => ({ ring: () => {}, onRing: () => Effect.void })),
  )
}

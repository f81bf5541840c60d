import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError } from "../../services/Errors.ts"
import type { Harness } from "../../services/Harness.ts"
import { type Creation, Journal } from "../../services/Journal.ts"
import { DEFAULT_WAIT_MS } from "../../services/Operations.ts"
import { makeSignal } from "../listeners.ts"
import { world, type WorldServices } from "../presence.ts"
import type { Lookout } from "./lookout.ts"

/** Makes the conversations that callers of any host have asked for, if they are this host's to make. */
export const grantCreations = Effect.fnUntraced(function* (
  harnesses: ReadonlyArray<Harness>,
  lookout: Lookout,
): Effect.fn.Return<never, JournalError, WorldServices | Scope.Scope> {
  const journal = yield* Journal
  const { creations, roster } = journal
  const changed = makeSignal()
  yield* journal.subscribe(({ requests }) => requests && changed.raise())

  const make = Effect.fnUntraced(function* (harness: Harness, { id, cwd, title, access }: Creation) {
    const made = yield* Effect.result(harness.create({ cwd, title, access: access ?? undefined }))
    if (made._tag === "Failure") return yield* creations.finish(id, { member: null, error: made.failure.message })
    lookout.note(harness, made.success)
    yield* lookout.enroll
    const key = roster.byNativeId(harness.name, made.success.nativeId)?.key
    if (key !== undefined) yield* journal.edit(() => Effect.succeed([{ key, set: { origin: "created" } }]))
    yield* creations.finish(id, { member: key ?? null, error: key === undefined ? "It closed at once." : null })
  })

  while (true) {
    for (const creation of yield* creations.unclaimed) {
      const { host, now } = yield* world
      const harness = harnesses.find(
        ({ name, site }) =>
          name === creation.harness &&
          (site === undefined ? host.epoch() !== undefined : site === (creation.site ?? site)),
      )
      // Its caller has stopped waiting by then.
      if (now - creation.createdAt > DEFAULT_WAIT_MS) yield* creations.withdraw(creation.id)
      else if (harness && (yield* creations.claim(creation.id, host.id)))
        yield* Effect.forkScoped(Effect.ignore(make(harness, creation), { log: "Warn" }))
    }
    yield* changed.wait
  }
})

import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { healthOf } from "../programs/health.ts"
import { makeSignal } from "../programs/listeners.ts"
import { world, type WorldServices } from "../programs/presence.ts"
import { replaceFile } from "./files.ts"
import { JOURNAL_FILE, OLD_JOURNAL_FILE, STATUS_FILE } from "./home.ts"

/** Keeps `status.json`. It changes with the relay's health and not with its mail, so no send waits for it. */
export const layer: Layer.Layer<never, never, WorldServices> = Layer.effectDiscard(
  Effect.gen(function* () {
    const { host, settings } = yield* world
    const { teamId, codexMember, maxHops } = settings
    const write = (status: object): Effect.Effect<void, Error> =>
      Effect.try({
        try: () =>
          replaceFile(
            join(settings.home, STATUS_FILE),
            `${JSON.stringify({ ...status, settings: { teamId, codexMember, maxHops } }, null, 2)}\n`,
          ),
        catch: (error) => error as Error,
      })

    const oldJournal = join(settings.home, OLD_JOURNAL_FILE)
    if (existsSync(oldJournal)) {
      const warning = `${oldJournal} is from dsh-agent-relay. It was left alone, and its mail was not carried over.`
      host.warn("oldJournal", warning)
    }

    const unused = join(settings.home, JOURNAL_FILE)
    if (settings.journalUrl !== undefined && existsSync(unused)) {
      host.warn(
        "unusedJournal",
        `${unused} is not in use while journalUrl is set. Carry its mail over with \`agent-relay export\` and \`import\`, then move it away.`,
      )
    }

    const keep = Effect.gen(function* () {
      const changed = makeSignal()
      yield* host.subscribe(changed.raise)
      // After losing the lock, the file is the new holder's.
      yield* Effect.addFinalizer(() =>
        host.epoch() === undefined ? Effect.void : Effect.ignore(write({ running: false })),
      )
      while (true) {
        yield* write({ running: true, pid: process.pid, ...healthOf(yield* world) })
        yield* changed.wait
      }
    })
    yield* host.supervise("status", host.whileLeading(keep))
  }),
)

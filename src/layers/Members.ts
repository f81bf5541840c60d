import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { bind, bindBuiltIn, rivalOf, unlist } from "../programs/bindings.ts"
import { world, type WorldServices } from "../programs/presence.ts"
import { externalMemberKey, fingerprint } from "../programs/sharedSettings.ts"
import type { JournalError, SetupError } from "../services/Errors.ts"
import { Journal } from "../services/Journal.ts"
import { badConfiguration } from "./Settings.ts"

/** Brings the roster in line with this host's configuration, before anything can call the relay. */
export const layer: Layer.Layer<never, SetupError | JournalError, WorldServices> = Layer.effectDiscard(
  Effect.gen(function* () {
    const journal = yield* Journal
    const { settings, host, now } = yield* world
    for (const binding of settings.externalMembers) {
      const rival = rivalOf(journal.roster, binding)
      if (rival === undefined) continue
      return yield* badConfiguration(
        `externalMembers: the token of ${binding.id} is or was ${rival.id}'s. Give it a new one.`,
      )
    }
    yield* journal.edit((roster) =>
      Effect.sync(() => [
        ...bindBuiltIn(roster, settings.tokenHashes, now),
        ...settings.externalMembers.flatMap((binding) => bind(roster, binding, "config", now)),
        ...unlist(
          roster,
          ({ id, tokenHash }) =>
            host.live().some(({ report }) => externalMemberKey(id) in report.settings) ||
            roster.remoteHosts.some(
              ({ report }) => report.settings[externalMemberKey(id)] === fingerprint(tokenHash ?? ""),
            ),
        ),
      ]),
    )
  }),
)

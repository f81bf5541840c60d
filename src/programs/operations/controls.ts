import * as Effect from "effect/Effect"
import { Journal } from "../../services/Journal.ts"
import { chainLimit } from "../guards.ts"
import { withNamesakes } from "../ownThreads.ts"
import { world } from "../presence.ts"
import type { Handler } from "./Handler.ts"
import { namedMember } from "./membership.ts"

export const pause: Handler<"pause"> = Effect.fnUntraced(function* (caller, { member }) {
  const journal = yield* Journal
  const named = member === undefined ? undefined : yield* namedMember(caller, member)
  yield* journal.edit((roster) =>
    Effect.succeed(
      named === undefined
        ? [{ team: { paused: 1 } }]
        : withNamesakes(roster, named).map(({ key }) => ({ key, set: { paused: 1 } })),
    ),
  )
  return { paused: true }
})

export const resume: Handler<"resume"> = Effect.fnUntraced(function* (caller, { member }) {
  const journal = yield* Journal
  const named = member === undefined ? undefined : withNamesakes(journal.roster, yield* namedMember(caller, member))
  const only = named?.map(({ key }) => key)
  yield* journal.edit((roster) =>
    Effect.succeed([
      ...roster.members
        .filter(({ key, paused }) => paused && (only?.includes(key) ?? true))
        .map(({ key }) => ({ key, set: { paused: 0 as const } })),
      ...(only === undefined ? [{ team: { paused: 0 as const } }] : []),
    ]),
  )
  const limit = chainLimit(yield* world)
  let released = 0
  for (const key of only ?? [undefined]) released += yield* journal.guards.restartChains(limit, key)
  return { paused: journal.roster.team.paused === 1, released }
})

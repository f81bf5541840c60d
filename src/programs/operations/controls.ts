import * as Effect from "effect/Effect"
import { Journal } from "../../services/Journal.ts"
import { chainLimit } from "../guards.ts"
import { world } from "../presence.ts"
import type { Handler } from "./Handler.ts"
import { namedMember } from "./membership.ts"

export const pause: Handler<"pause"> = Effect.fnUntraced(function* (caller, { member }) {
  const journal = yield* Journal
  const key = member === undefined ? undefined : (yield* namedMember(caller, member)).key
  yield* journal.edit(() => Effect.succeed([key === undefined ? { team: { paused: 1 } } : { key, set: { paused: 1 } }]))
  return { paused: true }
})

export const resume: Handler<"resume"> = Effect.fnUntraced(function* (caller, { member }) {
  const journal = yield* Journal
  const only = member === undefined ? undefined : (yield* namedMember(caller, member)).key
  yield* journal.edit((roster) =>
    Effect.succeed([
      ...roster.members
        .filter(({ key, paused }) => paused && key === (only ?? key))
        .map(({ key }) => ({ key, set: { paused: 0 as const } })),
      ...(only === undefined ? [{ team: { paused: 0 as const } }] : []),
    ]),
  )
  const released = yield* journal.guards.restartChains(chainLimit(yield* world), only)
  return { paused: journal.roster.team.paused === 1, released }
})

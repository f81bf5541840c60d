import * as Effect from "effect/Effect"
import { Journal } from "../../services/Journal.ts"
import type { MemberRecord } from "../../services/Member.ts"
import type { Caller } from "../../services/Relay.ts"
import { findMember } from "../addressing.ts"
import { chainLimit } from "../guards.ts"
import { world } from "../presence.ts"
import { memberView } from "../views.ts"
import type { Handler, Program } from "./Handler.ts"

const named = (caller: Caller, address: string): Program<MemberRecord> =>
  Effect.flatMap(world, (current) => findMember(current, caller.member, address))

export const pause: Handler<"pause"> = Effect.fnUntraced(function* (caller, { member }) {
  const journal = yield* Journal
  const key = member === undefined ? undefined : (yield* named(caller, member)).key
  yield* journal.edit(() => Effect.succeed([key === undefined ? { team: { paused: 1 } } : { key, set: { paused: 1 } }]))
  return { paused: true }
})

export const resume: Handler<"resume"> = Effect.fnUntraced(function* (caller, { member }) {
  const journal = yield* Journal
  const only = member === undefined ? undefined : (yield* named(caller, member)).key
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

export const policy: Handler<"policy"> = Effect.fnUntraced(function* (caller, params) {
  const journal = yield* Journal
  const { key } = yield* named(caller, params.member)
  yield* journal.edit(() => Effect.succeed([{ key, set: { policy: params.policy } }]))
  return { member: memberView(yield* world, journal.roster.byKey(key), caller.member) }
})

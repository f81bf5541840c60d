import * as Effect from "effect/Effect"
import { refuse, type RelayError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberRecord } from "../../services/Member.ts"
import type { Result } from "../../services/Operations.ts"
import type { Caller } from "../../services/Relay.ts"
import { candidates, findMember } from "../addressing.ts"
import { bind, REVOKED } from "../bindings.ts"
import { digest } from "../ids.ts"
import { fold } from "../names.ts"
import { withNamesakes } from "../ownThreads.ts"
import { world } from "../presence.ts"
import { memberView } from "../views.ts"
import type { Handler, Program } from "./Handler.ts"

/** Changes one member as `change` says, given the member as it is inside the edit. */
const changeMember = Effect.fnUntraced(function* (
  caller: Caller,
  member: MemberRecord,
  change: (now: MemberRecord, others: ReadonlyArray<MemberRecord>) => Partial<MemberRecord> | RelayError,
): Effect.fn.Return<Result<"policy">, Effect.Error<Program<never>>, Effect.Services<Program<never>>> {
  const journal = yield* Journal
  const { key } = member
  yield* journal.edit((roster) => {
    const set = change(
      roster.byKey(key),
      roster.members.filter((other) => other.key !== key && other.gone === null),
    )
    return set instanceof Error ? Effect.fail(set) : Effect.succeed([{ key, set }])
  })
  return { member: memberView(yield* world, journal.roster.byKey(key), caller.member) }
})

/** An id means that very member here, even one that is otherwise a name for the attached conversation. */
export const namedMember = Effect.fnUntraced(function* (caller: Caller, address: string) {
  const { roster, refresh } = yield* Journal
  // Another host may have added it a moment ago.
  if (roster.byId(fold(address)) === undefined) yield* refresh
  return roster.byId(fold(address)) ?? (yield* findMember(yield* world, caller, address))
})

export const addMember: Handler<"addMember"> = Effect.fnUntraced(function* (caller, { id, token }) {
  const journal = yield* Journal
  const current = yield* world
  const tokenHash = digest(token)
  yield* journal.edit((roster) => {
    const [existing, holder] = [roster.byId(id), roster.members.find((member) => member.tokenHash === tokenHash)]
    if (existing?.gone === null && existing === holder) return Effect.succeed([])
    if (existing && (existing.gone === null || existing.harness !== "external")) {
      return Effect.fail(
        refuse("conflict", `${existing.id} is already a member. Choose another id, or revoke it first.`),
      )
    }
    if (holder) return Effect.fail(refuse("conflict", `That token is or was ${holder.id}'s. Use a new one.`))
    return Effect.succeed(bind(roster, { id, tokenHash }, "operator", current.now))
  })
  return { member: memberView(current, yield* namedMember(caller, id), caller.member) }
})

export const revoke: Handler<"revoke"> = Effect.fnUntraced(function* (caller, params) {
  const member = yield* namedMember(caller, params.member)
  if (![fold(member.id), member.alias].includes(fold(params.member))) {
    const message = `A revocation cannot be undone, so it takes a whole id or alias, and ${JSON.stringify(params.member)} is none.`
    return yield* refuse("unknown_recipient", message, candidates([member]))
  }
  return yield* changeMember(caller, member, ({ id, origin }) =>
    origin === "config" || origin === "operator"
      ? { gone: REVOKED }
      : refuse("invalid_input", `${id} has no token to revoke. To keep mail from it, set its policy to refuse.`),
  )
})

export const alias: Handler<"alias"> = Effect.fnUntraced(function* (caller, params) {
  const name = params.alias === undefined ? null : fold(params.alias)
  return yield* changeMember(caller, yield* namedMember(caller, params.member), (_, others) => {
    const rival = name && others.find((other) => other.alias === name || fold(other.id) === name)
    return rival ? refuse("conflict", `${name} already names ${rival.id}. Choose another alias.`) : { alias: name }
  })
})

export const policy: Handler<"policy"> = Effect.fnUntraced(function* (caller, params) {
  const journal = yield* Journal
  const member = yield* namedMember(caller, params.member)
  yield* journal.edit((roster) =>
    Effect.succeed(withNamesakes(roster, member).map(({ key }) => ({ key, set: { policy: params.policy } }))),
  )
  return { member: memberView(yield* world, journal.roster.byKey(member.key), caller.member) }
})

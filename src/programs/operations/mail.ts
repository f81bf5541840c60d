import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import { randomUUID } from "node:crypto"
import { Delivery } from "../../services/Delivery.ts"
import { refuse } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { Forwarding } from "../../services/Mailboxes.ts"
import { Mode } from "../../services/Message.ts"
import type { Caller } from "../../services/Relay.ts"
import { isGroup } from "../addressing.ts"
import { fitted } from "../fitting.ts"
import { pullGate } from "../guards.ts"
import { messageId } from "../ids.ts"
import { pulledMessages } from "../metrics.ts"
import { post } from "../posting.ts"
import { codexMember, world, type World } from "../presence.ts"
import { placeOfCaller, placeOfSender } from "../projects.ts"
import { headerView, messageView } from "../views.ts"
import { type Handler, partyOf, takerOf, visibleMessage } from "./Handler.ts"

const DEFAULT_INBOX_LIMIT = 20

export const send: Handler<"send"> = Effect.fnUntraced(function* (caller, letter) {
  const posted = yield* post(caller, letter)
  const current = yield* world
  const copies = posted.map((message) => headerView(current, message))
  return isGroup(letter.to) || copies[0] === undefined ? { copies } : copies[0]
})

/** Mail in the `codex-tui` mailbox goes to the first thread that pulls, unless that is known to be in another project. */
const adoptionBy = (current: World, caller: Caller): Forwarding | undefined => {
  const { member } = caller
  const shared = member.harness === "codex" && member.origin === "found" ? codexMember(current) : undefined
  return (
    shared && {
      from: pullGate(shared),
      to: (message) => {
        const from = placeOfSender(current.roster, message)
        const isUnplaced = (member.cwd ?? caller.cwd) === undefined
        return from === undefined || isUnplaced || from.project === placeOfCaller(caller)?.project
          ? member.key
          : undefined
      },
    }
  )
}

export const inbox: Handler<"inbox"> = Effect.fnUntraced(function* (caller, params) {
  const { member } = caller
  const journal = yield* Journal
  const current = yield* world
  const taker = takerOf(journal.roster, caller, params.waitMs ?? 0)
  const mail = yield* journal.mail.pull({
    ...taker,
    adopt: adoptionBy(current, caller),
    batch: `pull-${params.requestId === undefined ? randomUUID() : messageId("pull", member.uid, params.requestId)}`,
    limit: params.limit ?? DEFAULT_INBOX_LIMIT,
  })
  yield* Metric.update(pulledMessages, mail.length)
  const messages = fitted(
    member,
    mail.map((message) => messageView(current, message)),
  )
  if (member.harness === "external" || mail.length === 0) return { messages }
  const left = yield* Effect.forEach(Mode.literals, (mode) => journal.mail.waiting(taker.gate(), mode, 1))
  return { messages, more: left.flat().length > 0 || undefined }
})

export const discard: Handler<"discard"> = Effect.fnUntraced(function* (caller, { ids, reason }) {
  const journal = yield* Journal
  yield* Effect.forEach(ids ?? [], (id) => visibleMessage(caller, id), { discard: true })
  const by = caller.member
  const tell = `The task was discarded by ${by.id} before it was delivered.${reason ? ` Reason: ${reason}` : ""}`
  const discarded = yield* journal.mail.settle(
    { from: "queued", ids: ids?.map((id) => id.trim()), party: partyOf(caller) },
    { state: "discarded", by: by.id, reason, tell, tellOnlyTasks: true },
  )
  return { discarded }
})

export const drain: Handler<"drain"> = Effect.fnUntraced(function* (caller) {
  const journal = yield* Journal
  const delivery = yield* Delivery
  // A worker whose turns were failing is tried again once its obstacle is gone, whichever host delivers to it.
  yield* journal.edit(({ members }) =>
    Effect.succeed(
      members.flatMap(({ key, failures, obstacle }) =>
        failures > 0 && obstacle !== null ? { key, set: { obstacle: null } } : [],
      ),
    ),
  )
  yield* delivery.drain
  return { counts: yield* journal.mail.counts(partyOf(caller)) }
})

export const resolve: Handler<"resolve"> = Effect.fnUntraced(function* (caller, { ids, state, reason }) {
  const journal = yield* Journal
  const mail = yield* Effect.forEach(ids, (id) => visibleMessage(caller, id))
  const settled = mail.find((message) => message.state !== "uncertain")
  if (settled !== undefined) {
    return yield* refuse("conflict", `${settled.id} is ${settled.state}. Only uncertain mail can be resolved.`)
  }
  const tell = `The task's delivery was cut and the operator marked it ${state}, so no answer will come by itself.`
  const resolved = yield* journal.mail.settle(
    { from: "uncertain", ids: mail.map(({ id }) => id) },
    { state, by: caller.member.id, reason, tell, tellOnlyTasks: true },
  )
  return { resolved }
})

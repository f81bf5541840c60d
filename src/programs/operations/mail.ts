import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import { randomUUID } from "node:crypto"
import { Delivery } from "../../services/Delivery.ts"
import { refuse } from "../../services/Errors.ts"
import { type Gate, Journal } from "../../services/Journal.ts"
import { Mode } from "../../services/Message.ts"
import { isGroup } from "../addressing.ts"
import { fitted, pageBytes } from "../fitting.ts"
import { pullGate } from "../guards.ts"
import { messageId } from "../ids.ts"
import { pulledMessages } from "../metrics.ts"
import { failureNotices } from "../notices.ts"
import { post } from "../posting.ts"
import { codexMember, world } from "../presence.ts"
import { headerView, messageView } from "../views.ts"
import { gateOf, type Handler, partyOf, traceableCall, visibleMessage } from "./Handler.ts"

const DEFAULT_INBOX_LIMIT = 20

export const send: Handler<"send"> = Effect.fnUntraced(function* (caller, letter) {
  const posted = yield* post(caller, letter)
  const current = yield* world
  const copies = posted.map((message) => headerView(current, message))
  return isGroup(letter.to) || copies[0] === undefined ? { copies } : copies[0]
})

export const inbox: Handler<"inbox"> = Effect.fnUntraced(function* (caller, params) {
  const { member } = caller
  const journal = yield* Journal
  const current = yield* world
  const shared = member.harness === "codex" && member.origin === "found" ? codexMember(current) : undefined
  const gate = (): Gate => gateOf(journal.roster, caller)
  const mail = yield* journal.mail.pull({
    gate,
    adopt: shared && pullGate(shared),
    call: traceableCall(caller),
    batch: `pull-${params.requestId === undefined ? randomUUID() : messageId("pull", member.uid, params.requestId)}`,
    limit: params.limit ?? DEFAULT_INBOX_LIMIT,
    maxBytes: pageBytes(caller),
    waitMs: params.waitMs ?? 0,
  })
  yield* Metric.update(pulledMessages, mail.length)
  const messages = fitted(
    member,
    mail.map((message) => messageView(current, message)),
  )
  if (member.harness === "external" || mail.length === 0) return { messages }
  const left = yield* Effect.forEach(Mode.literals, (mode) => journal.mail.waiting(gate(), mode, 1))
  return { messages, more: left.flat().length > 0 || undefined }
})

export const discard: Handler<"discard"> = Effect.fnUntraced(function* (caller, { ids, reason }) {
  const journal = yield* Journal
  const { now } = yield* world
  yield* Effect.forEach(ids ?? [], (id) => visibleMessage(caller, id), { discard: true })
  const by = caller.member
  const notices = failureNotices(now, (message) =>
    message.kind === "task" && message.sender !== by.key
      ? `The task was discarded by ${by.id} before it was delivered.${reason ? ` Reason: ${reason}` : ""}`
      : undefined,
  )
  const discarded = yield* journal.mail.settle(
    { from: "queued", ids: ids?.map((id) => id.trim()), party: partyOf(caller) },
    { state: "discarded", by: by.id, reason, notices },
  )
  return { discarded }
})

export const drain: Handler<"drain"> = Effect.fnUntraced(function* (caller) {
  const journal = yield* Journal
  const delivery = yield* Delivery
  yield* delivery.drain
  return { counts: yield* journal.mail.counts(partyOf(caller)) }
})

export const resolve: Handler<"resolve"> = Effect.fnUntraced(function* (caller, { ids, state, reason }) {
  const journal = yield* Journal
  const { now } = yield* world
  const mail = yield* Effect.forEach(ids, (id) => visibleMessage(caller, id))
  const settled = mail.find((message) => message.state !== "uncertain")
  if (settled !== undefined) {
    return yield* refuse("conflict", `${settled.id} is ${settled.state}. Only uncertain mail can be resolved.`)
  }
  const notices = failureNotices(now, ({ kind }) =>
    kind === "task" && state !== "queued"
      ? `The task's delivery was cut and the operator marked it ${state}, so no answer will come by itself.`
      : undefined,
  )
  const resolved = yield* journal.mail.settle(
    { from: "uncertain", ids: mail.map(({ id }) => id) },
    { state, by: caller.member.id, reason, notices },
  )
  return { resolved }
})

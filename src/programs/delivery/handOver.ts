import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { JournalError } from "../../services/Errors.ts"
import { type Conversation, type Handled, Unreachable } from "../../services/Harness.ts"
import { type Attempt, type Fence, Journal } from "../../services/Journal.ts"
import type { MemberRecord } from "../../services/Member.ts"
import type { Mode } from "../../services/Message.ts"
import { isOpen } from "../../services/Task.ts"
import { pushGate } from "../guards.ts"
import { newAttemptId } from "../ids.ts"
import { recordPush } from "../metrics.ts"
import { world, type WorldServices } from "../presence.ts"
import { MAX_TURN_MESSAGES, nextBatch, nextInLine } from "./batch.ts"
import { envelope } from "./envelope.ts"

const FINISH_RETRY = { schedule: Schedule.spaced(500), times: 10 }
const WITHDRAWN = "The recipient's user removed the message before it was read."

/** Claims the member's next batch, submits it and commits the receipt. Gives false if it could claim nothing. */
export const handOver = Effect.fn("relay.deliver")(function* (
  conversation: Conversation,
  member: MemberRecord,
  mode: Mode,
  fence: Fence,
): Effect.fn.Return<boolean, Unreachable | JournalError, WorldServices> {
  const { mail: mailboxes, attempts, tasks } = yield* Journal
  const current = yield* world
  const gate = pushGate(current, member)
  const singly = conversation.singly === true
  const underWay = yield* tasks.underWay(member.key)
  const next = yield* nextInLine(mailboxes, { gate, tasks: underWay, singly }, singly ? 1 : MAX_TURN_MESSAGES)
  if (next?.mode !== mode) return false
  const owner = next.leading[0]?.owner
  const hasRoom = mode === "followup" && !singly && owner === null
  const batch = nextBatch(next.leading, hasRoom ? yield* mailboxes.waiting(gate, "quiet", MAX_TURN_MESSAGES) : [])
  const task = underWay
    .filter(isOpen)
    .find(({ id, stage }) => (owner === null ? mode === "steer" && stage === "turn" : id === owner))

  const attempt: Attempt = {
    id: newAttemptId(),
    member: member.key,
    nativeId: member.nativeId ?? member.id,
    host: current.host.id,
    mode,
    state: "submitting",
    callId: null,
    // It is compared with times in the host's own history, so it is not the database's.
    createdAt: yield* Clock.currentTimeMillis,
  }
  const { id } = attempt
  // The claim commits first, so a crash below cannot cause a blind resend.
  const mail = yield* attempts.claim(
    attempt,
    gate,
    batch.map(({ seq }) => seq),
    fence,
  )
  const [first] = mail
  if (first === undefined) return false

  const input = {
    id,
    mode,
    mail,
    text: envelope(current.roster, id, mail, task, owner !== null),
    sender: current.roster.byKey(first.sender).id,
  }
  // The result exists nowhere else, so it outlasts a journal that is briefly unavailable.
  const finish = (result: Handled): Effect.Effect<void> =>
    Effect.ignore(Effect.retry(attempts.finish(id, result), FINISH_RETRY), { log: "Warn" })
  yield* conversation.submit(input, finish).pipe(
    Effect.andThen(conversation.singly ? Effect.void : attempts.accept(id)),
    Effect.andThen(recordPush(mail)),
    Effect.catchTags({
      Unreachable: (error) => Effect.andThen(attempts.close(id, "submitting", { state: "queued" }), Effect.fail(error)),
      Cut: ({ message }) => Effect.andThen(attempts.cut(id, true), Effect.fail(new Unreachable({ message }))),
      Withdrawn: () =>
        attempts.close(id, "submitting", {
          state: "discarded",
          by: member.id,
          reason: WITHDRAWN,
          tell: WITHDRAWN,
        }),
    }),
    Effect.onInterrupt(() => Effect.ignore(attempts.cut(id, true))),
  )
  return true
})

import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { JournalError } from "../../services/Errors.ts"
import { type Conversation, Unreachable } from "../../services/Harness.ts"
import { type Attempt, type Fence, Journal, type Mail } from "../../services/Journal.ts"
import type { MemberRecord } from "../../services/Member.ts"
import type { Mode } from "../../services/Message.ts"
import { pushGate } from "../guards.ts"
import { newAttemptId } from "../ids.ts"
import { recordPush } from "../metrics.ts"
import { failureNotices } from "../notices.ts"
import { world, type WorldServices } from "../presence.ts"
import { MAX_TURN_MESSAGES, nextBatch } from "./batch.ts"
import { envelope } from "./envelope.ts"

const WITHDRAWN = "The recipient's user removed the message before it was read."

/** Claims the member's next batch, submits it and commits the receipt. Gives false if it could claim nothing. */
export const handOver = Effect.fn("relay.deliver")(function* (
  conversation: Conversation,
  member: MemberRecord,
  mode: Mode,
  fence: Fence,
  onClaim: (mail: Mail) => void,
): Effect.fn.Return<boolean, Unreachable | JournalError, WorldServices> {
  const { mail: mailboxes, attempts } = yield* Journal
  const current = yield* world
  const gate = pushGate(current, member)
  const leading = yield* mailboxes.waiting(gate, mode, conversation.singly ? 1 : MAX_TURN_MESSAGES)
  const hasRoom = mode === "followup" && !conversation.singly
  const batch = nextBatch(leading, hasRoom ? yield* mailboxes.waiting(gate, "quiet", MAX_TURN_MESSAGES) : [])
  if (batch.length === 0) return false

  const attempt: Attempt = {
    id: newAttemptId(),
    member: member.key,
    nativeId: member.nativeId ?? member.id,
    host: current.host.id,
    mode,
    state: "submitting",
    task: batch[0]?.kind === "task" ? 1 : 0,
    cancelled: 0,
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
  onClaim(mail)

  const input = {
    id,
    mode,
    mail,
    text: envelope(current.roster, id, mail),
    sender: current.roster.byKey(first.sender).id,
  }
  yield* conversation.submit(input).pipe(
    Effect.andThen(attempts.accept(id)),
    Effect.andThen(recordPush(mail)),
    Effect.catchTags({
      Unreachable: (error) => Effect.andThen(attempts.close(id, "submitting", { state: "queued" }), Effect.fail(error)),
      Cut: ({ message }) => Effect.andThen(attempts.cut(id, true), Effect.fail(new Unreachable({ message }))),
      Withdrawn: () =>
        attempts.close(id, "submitting", {
          state: "discarded",
          by: member.id,
          reason: WITHDRAWN,
          notices: failureNotices(current.now, WITHDRAWN),
        }),
    }),
    Effect.onInterrupt(() => Effect.ignore(attempts.cut(id, true))),
  )
  return true
})

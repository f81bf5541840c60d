import * as Effect from "effect/Effect"
import type { Decision, Prompt } from "../../services/Approval.ts"
import { Journal, type Notices } from "../../services/Journal.ts"
import { freshMessageId } from "../ids.ts"
import { until } from "../listeners.ts"
import { noticeAbout } from "../notices.ts"
import { world, type WorldServices } from "../presence.ts"
import { undecided } from "./record.ts"

const RECHECK_MS = 2000

/** Puts a turn's prompt before a person, and waits. Whatever goes wrong, the answer is no. */
export const askPerson: (prompt: Prompt) => Effect.Effect<Decision, never, WorldServices> = Effect.fnUntraced(
  function* ({ attemptId, kind, detail, cwd, questions }) {
    const { approvals, attempts, subscribe } = yield* Journal
    const { settings, host, now } = yield* world
    const [mail] = yield* attempts.mailOf([attemptId])
    if (mail === undefined) return { allow: false }
    const id = freshMessageId(now)
    const close = Effect.ignore(approvals.decide(id, { state: "closed", decidedBy: "its own host", answers: null }))
    yield* Effect.addFinalizer(() => close)
    const expiresAt = now + settings.approvalTimeoutMs
    const parties = { member: mail.recipient, sender: mail.sender, host: host.id }
    yield* approvals.request({
      ...undecided,
      ...parties,
      id,
      kind,
      detail,
      cwd: cwd ?? null,
      questions,
      createdAt: now,
      expiresAt,
    })

    const told = `The recipient asked for a ${kind} approval, and it was declined because nobody answered in ${settings.approvalTimeoutMs} ms (approvalTimeoutMs). Its turn goes on without it.`
    const notices: Notices = (settled) =>
      settled
        .filter(({ automatic }) => !automatic)
        .map((message) => noticeAbout(message, { body: told, now: expiresAt, topic: id }))
    const expire = approvals.decide(
      id,
      { state: "expired", decidedBy: "timeout", answers: null },
      { attemptId, notices },
    )
    const decided = until(
      subscribe,
      RECHECK_MS,
      Effect.map(approvals.get(id), (record) => (record?.state === "pending" ? undefined : record)),
    )
    const { state, answers } = yield* Effect.timeoutOrElse(decided, {
      duration: settings.approvalTimeoutMs,
      orElse: () => Effect.andThen(expire, decided),
    })
    yield* Effect.logInfo(`The ${kind} approval ${id} is ${state}.`)
    return { allow: state === "allowed", answers: answers ?? undefined }
  },
  Effect.scoped,
  Effect.catch((error) => Effect.as(Effect.logWarning(`A prompt was declined: ${error.message}`), { allow: false })),
)

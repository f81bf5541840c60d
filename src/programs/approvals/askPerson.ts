import * as Effect from "effect/Effect"
import type { Decision, Prompt, PromptSource } from "../../services/Approval.ts"
import { Journal } from "../../services/Journal.ts"
import type { HarnessName } from "../../services/Member.ts"
import { isPushed } from "../delivery/follower.ts"
import { freshMessageId } from "../ids.ts"
import { until } from "../listeners.ts"
import { noticeAbout } from "../notices.ts"
import { world, type WorldServices } from "../presence.ts"
import { undecided } from "./record.ts"

const RECHECK_MS = 2000
const RECORDING_MS = 10_000

/** The message that a prompt's work is for: the task, or else the mail that started the turn. */
const requestBehind = Effect.fnUntraced(function* (harness: HarnessName, source: PromptSource) {
  const { attempts, tasks, mail, roster, subscribe } = yield* Journal
  if ("attemptId" in source) {
    const [first] = yield* attempts.mailOf([source.attemptId])
    return first && (yield* mail.get([first.owner ?? first.id]))[0]
  }
  const worker = roster.byNativeId(harness, source.nativeId)
  if (worker === undefined) return undefined
  // The work can ask before the end of the turn that started it has been recorded.
  const owner = Effect.gen(function* () {
    const isRecorded = !(yield* attempts.unfinished(worker.key)).some(
      (attempt) => isPushed(attempt) && attempt.mode === "followup",
    )
    const task = (yield* tasks.underWay(worker.key)).find(({ memory }) =>
      memory.background.some(({ id, isOwn }) => id === source.backgroundId && isOwn),
    )
    return task ? [task.id] : isRecorded ? [] : undefined
  })
  const ids = yield* Effect.timeoutOrElse(until(subscribe, RECHECK_MS, owner), {
    duration: RECORDING_MS,
    orElse: () => Effect.succeed([]),
  })
  return (yield* mail.get(ids))[0]
})

/** Puts a turn's prompt before a person, and waits. Whatever goes wrong, the answer is no. */
export const askPerson: (
  harness: HarnessName,
  prompt: Prompt,
) => Effect.Effect<Decision | undefined, never, WorldServices> = Effect.fnUntraced(
  function* (harness, { source, kind, detail, cwd, questions }) {
    const { approvals, subscribe } = yield* Journal
    const { settings, host, now } = yield* world
    const mail = yield* requestBehind(harness, source)
    if (mail === undefined) return undefined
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
    const notice = mail.automatic ? {} : { notice: noticeAbout(mail, { body: told, now: expiresAt, topic: id }) }
    const expire = approvals.decide(id, { state: "expired", decidedBy: "timeout", answers: null }, notice)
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

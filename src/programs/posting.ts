import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import { CODEX_MAX_BODY_BYTES } from "../services/limits.ts"
import { Delivery } from "../services/Delivery.ts"
import { refuse, type RelayError } from "../services/Errors.ts"
import { Journal } from "../services/Journal.ts"
import type { Wait } from "../services/Mailboxes.ts"
import { type MemberRecord, OPERATOR } from "../services/Member.ts"
import { type Chain, type Draft, type MessageRecord, type Posted, Trust, untouched } from "../services/Message.ts"
import type { Params } from "../services/Operations.ts"
import type { Caller } from "../services/Relay.ts"
import { isGroup, needsPreparing, prepareAddress, resolveRecipients } from "./addressing.ts"
import { nextHop } from "./guards.ts"
import { freshMessageId, messageId } from "./ids.ts"
import { sentMessages } from "./metrics.ts"
import { fold } from "./names.ts"
import { isOperator, type Program, visibleMessage } from "./operations/Handler.ts"
import { world, type World } from "./presence.ts"
import { linkToTask } from "./tasks/linking.ts"

export type Letter = Params<"send">

export const checkSize = ({ settings }: World, body: string, toCodex: boolean): Effect.Effect<void, RelayError> => {
  const bytes = Buffer.byteLength(body)
  const limit = toCodex ? Math.min(settings.maxBodyBytes, CODEX_MAX_BODY_BYTES) : settings.maxBodyBytes
  if (bytes <= limit) return Effect.void
  const name = limit === settings.maxBodyBytes ? "maxBodyBytes" : "what Codex accepts"
  const message = `The body has ${bytes} bytes, and the limit is ${limit} (${name}). Put the text in a file and send its path.`
  return Effect.fail(refuse("too_large", message))
}

const addressOf = ({ to }: Letter): string => (typeof to === "string" ? fold(to) : JSON.stringify(to.map(fold)))

const copyId = (first: string, index: number): string => (index === 0 ? first : messageId("copy", first, index))

/** An asker counts on its task's outcome to wake it, so that is never quiet and never expires. */
const timingOf = (
  { mode = "followup", ttlMs }: Letter,
  isOutcome: boolean,
  now: number,
): Pick<Draft, "mode" | "expiresAt"> => ({
  mode: isOutcome && mode === "quiet" ? "followup" : mode,
  expiresAt: isOutcome || ttlMs === undefined ? null : now + ttlMs,
})

/** Gives what an earlier send with this request id stored, provided that it said the same. */
const replay = Effect.fnUntraced(function* (
  stored: MessageRecord,
  letter: Letter,
  recipient: MemberRecord | undefined,
) {
  const same =
    (stored.address === addressOf(letter) || (stored.copies === 1 && stored.recipient === recipient?.key)) &&
    stored.body === letter.body.toWellFormed() &&
    (stored.role === "question" ? "task" : stored.kind) === (letter.kind ?? "message") &&
    (letter.replyTo === undefined
      ? stored.replyTo === null || stored.kind !== "message"
      : stored.replyTo === letter.replyTo.trim()) &&
    (letter.taskId === undefined || stored.taskId === letter.taskId) &&
    [timingOf(letter, false, stored.createdAt), timingOf(letter, stored.replyTo !== null, stored.createdAt)].some(
      ({ mode, expiresAt }) => stored.mode === mode && stored.expiresAt === expiresAt,
    )
  if (!same) {
    const message = `This requestId already names another message (${stored.id}). Use a new requestId for new content.`
    return yield* refuse("request_id_reused", message)
  }
  if (stored.copies === 1) return [stored]
  const journal = yield* Journal
  return yield* journal.mail.get(Array.from({ length: stored.copies }, (_, index) => copyId(stored.id, index)))
})

/** The relay sees neither the prompts nor the work of a member that pulls: only `replyTo` links its chain. */
const chainOf = Effect.fnUntraced(function* (
  caller: Caller,
  original: MessageRecord | undefined,
  groupId: string | null,
) {
  const { member, turnId } = caller
  let cause: Chain | undefined
  if (member.delivery === "push") {
    yield* (yield* Delivery).syncChains
    cause = yield* (yield* Journal).guards.cause(member.key)
  } else if (original !== undefined && !isOperator(caller)) {
    cause = { chain: original.chain ?? original.id, hop: original.hop, chatter: 0 }
  }
  // All that one prompt of a person's sets off is one chain.
  const chain = turnId === undefined ? groupId : messageId("chain", member.uid, turnId)
  return nextHop(cause ?? { chain, hop: 0, chatter: 0 })
})

/** A conversation whose sandbox is unknown counts as sandboxed. */
const trustOf = (sender: MemberRecord, recipient: MemberRecord): Program<Trust> => {
  if (sender.id === OPERATOR) return Effect.succeed(Trust.allowed)
  if (sender.harness === "external" || sender.access === "danger-full-access") return Effect.succeed(Trust.ordinary)
  return Effect.map(
    Journal.use((journal) => journal.guards.isWelcome(sender, recipient)),
    (isWelcome) => (isWelcome ? Trust.ordinary : Trust.stranger),
  )
}

/** What makes a send an ask. Only an ask can be a question to the sender's own asker. */
export interface Asking {
  readonly wait: Wait | undefined
}

/** Commits a letter, one message for each recipient. Every way of sending ends here. */
export const post: (caller: Caller, letter: Letter, asking?: Asking) => Program<ReadonlyArray<Posted>> =
  Effect.fnUntraced(function* (caller, letter, asking) {
    const journal = yield* Journal
    const current = yield* world
    const sender = caller.member
    const { now } = current
    const id = letter.requestId === undefined ? freshMessageId(now) : messageId("send", sender.uid, letter.requestId)
    yield* checkSize(current, letter.body, false)

    for (const address of typeof letter.to === "string" ? [letter.to] : letter.to)
      if (needsPreparing(current, address)) yield* prepareAddress(current, caller, address)
    const resolved = yield* Effect.exit(resolveRecipients(current, caller, letter.to))
    if (resolved._tag === "Failure") {
      // A retry succeeds even if its recipient has since been renamed or removed.
      const [stored] = yield* journal.mail.get([id])
      if (stored !== undefined) return yield* replay(stored, letter, undefined)
      // Another host may have added the recipient a moment ago.
      yield* journal.refresh
    }
    const recipients =
      resolved._tag === "Success" ? resolved.value : yield* resolveRecipients(current, caller, letter.to)
    if (recipients.some(({ harness }) => harness === "codex")) yield* checkSize(current, letter.body, true)

    const original = letter.replyTo === undefined ? undefined : yield* visibleMessage(caller, letter.replyTo)
    const chain = yield* chainOf(caller, original, recipients.length > 1 ? id : null)
    const address = addressOf(letter)

    const drafts: Array<Draft> = []
    for (const [index, recipient] of recipients.entries()) {
      const ownId = copyId(id, index)
      const link = yield* linkToTask({ sender, recipient, letter, original, isAsk: asking !== undefined })
      const kind = link.role === "question" ? "message" : (letter.kind ?? "message")
      const { mode, expiresAt } = timingOf(letter, link.role === "outcome", now)
      drafts.push({
        id: ownId,
        sender: sender.key,
        recipient: recipient.key,
        address,
        copies: recipients.length,
        kind,
        mode,
        taskId: letter.taskId ?? (kind === "task" ? ownId : (original?.taskId ?? link.taskId)),
        replyTo: original?.id ?? (link.role === "outcome" ? link.about : null),
        about: link.about,
        role: link.role,
        cwd: sender.cwd === null ? (caller.cwd ?? null) : null,
        automatic: 0,
        chain: chain.chain,
        hop: chain.hop,
        chatter: chain.chatter,
        trust: yield* trustOf(sender, recipient),
        createdAt: now,
        expiresAt,
        body: letter.body,
      })
    }
    const stored = yield* journal.mail.append(drafts, { wait: asking?.wait, turnId: caller.turnId })
    if (stored !== undefined) return yield* replay(stored, letter, recipients.length === 1 ? recipients[0] : undefined)
    yield* Metric.update(sentMessages, drafts.length)
    return drafts.map((draft) => Object.assign(draft, untouched))
  })

export const postOne = (caller: Caller, letter: Letter & { readonly to: string }, asking?: Asking): Program<Posted> =>
  isGroup(letter.to)
    ? Effect.fail(refuse("invalid_input", "This takes one recipient. To reach a group, use send."))
    : Effect.flatMap(post(caller, letter, asking), ([message]) =>
        message ? Effect.succeed(message) : Effect.die("No message"),
      )

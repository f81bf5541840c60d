import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberRecord } from "../../services/Member.ts"
import { pullGate } from "../guards.ts"
import { makeSignal } from "../listeners.ts"
import { failureNotices } from "../notices.ts"
import { attachedThread, codexMember, world, type WorldServices } from "../presence.ts"

const LONGEST_SLEEP_MS = 60_000

type Chore = Effect.Effect<never, JournalError, WorldServices | Scope.Scope>

/** Expires mail when its time is up, and tells its senders. */
export const expireMail: Chore = Effect.gen(function* () {
  const journal = yield* Journal
  const changed = makeSignal()
  yield* journal.subscribe(({ expiry }) => expiry && changed.raise())
  while (true) {
    const next = (yield* journal.mail.nextExpiry) ?? Infinity
    const now = journal.now()
    if (next > now) {
      yield* changed.waitAtMost(Math.min(next - now, LONGEST_SLEEP_MS))
    } else {
      const notices = failureNotices(now, "Your message expired (ttlMs) before it could be delivered.")
      yield* journal.mail.settle({ from: "queued", expired: true }, { state: "expired", notices })
    }
  }
})

/** Deals with mail whose recipient has gone, or has only now appeared. */
export const followRoster: Chore = Effect.gen(function* () {
  const journal = yield* Journal
  const { roster } = journal
  const changed = makeSignal()
  let someoneLeft = true
  let shared: MemberRecord | undefined
  yield* journal.subscribe((change) => {
    if (shared && change.members.has(shared.key)) changed.raise()
    if (!change.roster) return
    for (const key of change.members) someoneLeft ||= roster.has(key) && roster.byKey(key).gone !== null
    changed.raise()
  })
  while (true) {
    const current = yield* world
    if (someoneLeft) {
      someoneLeft = false
      yield* journal.mail.abandon(
        failureNotices(current.now, ({ kind, recipient }) => {
          const fate =
            kind === "task" ? "The task will not be answered." : "Your message is kept, but cannot be delivered."
          return `${fate} ${roster.byKey(recipient).gone ?? ""}`
        }),
      )
    }
    shared = codexMember(current)
    const attached = shared && attachedThread(current)
    if (shared && attached && (yield* journal.mail.counts(shared.key)).queued > 0) {
      yield* journal.mail.forward(pullGate(shared), attached.key)
    }
    yield* changed.wait
  }
})

const QUIET_MS = 2000

/** Indexes mail for search while none is moving, so that no send pays for it. A search indexes what is left. */
export const keepIndex: Chore = Effect.gen(function* () {
  const journal = yield* Journal
  const moved = makeSignal()
  yield* journal.subscribe(({ members, roster }) => members.size > 0 && !roster && moved.raise())
  while (true) {
    yield* Effect.sleep(QUIET_MS)
    while (!moved.isRaised() && (yield* journal.history.index));
    yield* moved.waitAtMost(LONGEST_SLEEP_MS)
  }
})

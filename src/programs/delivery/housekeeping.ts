import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberRecord } from "../../services/Member.ts"
import { pullGate } from "../guards.ts"
import { makeSignal } from "../listeners.ts"
import { attachedIn } from "../lookUp.ts"
import { attachedThreads, codexMember, world, type WorldServices } from "../presence.ts"
import { placeOfSender } from "../projects.ts"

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
      const tell = "Your message expired (ttlMs) before it could be delivered."
      yield* journal.mail.settle({ from: "queued", expired: true }, { state: "expired", tell })
    }
  }
})

/** Deals with mail whose recipient has gone, or has only now appeared. */
export const followRoster: Chore = Effect.gen(function* () {
  const journal = yield* Journal
  const { roster } = journal
  const changed = makeSignal()
  const left = new Set(roster.members.flatMap(({ key, gone }) => (gone === null ? [] : key)))
  let shared: MemberRecord | undefined
  yield* journal.subscribe((change) => {
    if (shared && change.members.has(shared.key)) changed.raise()
    if (!change.roster) return
    for (const key of change.members) if (roster.has(key) && roster.byKey(key).gone !== null) left.add(key)
    changed.raise()
  })
  while (true) {
    const current = yield* world
    const causes = new Map(
      [...left].flatMap((key) => {
        const { gone } = roster.byKey(key)
        return gone === null ? [] : [[key, gone] as const]
      }),
    )
    left.clear()
    if (causes.size > 0) yield* journal.mail.abandon(causes)
    shared = codexMember(current)
    const open = shared === undefined ? [] : attachedThreads(current)
    if (shared && open.length > 0 && (yield* journal.mail.unread(shared.key)) > 0) {
      yield* journal.mail.forward({
        from: pullGate(shared),
        to: (message) => attachedIn(open, placeOfSender(roster, message))?.key,
      })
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

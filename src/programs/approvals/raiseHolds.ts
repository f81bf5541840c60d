import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { Trust } from "../../services/Message.ts"
import { pullGate, pushGate, requiredTrust } from "../guards.ts"
import { messageId } from "../ids.ts"
import { makeSignal } from "../listeners.ts"
import { world, type WorldServices } from "../presence.ts"
import { MAX_PENDING, undecided } from "./record.ts"

/** Keeps this work off the path of a delivery, and bounds it under a flood of mail. */
const SPACING_MS = 250

/**
 * Keeps one approval pending for each sender whose mail a guard holds. Its id comes from the
 * oldest held message, so a person who has declined is not asked about the same mail again.
 */
export const raiseHolds: Effect.Effect<never, JournalError, WorldServices | Scope.Scope> = Effect.gen(function* () {
  const journal = yield* Journal
  const { roster, approvals } = journal
  const changed = makeSignal()
  /** Another process does not say whose mail it changed. */
  let everyone = true
  let anyHeld = false
  const touched = new Set<MemberKey>()
  const isLocal = (key: MemberKey): boolean => roster.has(key) && !roster.byKey(key).remote
  const canHold = (key: MemberKey): boolean =>
    isLocal(key) && (roster.byKey(key).delivery === "push" || requiredTrust(roster.byKey(key)) > Trust.stranger)

  yield* journal.subscribe(({ members, requests }) => {
    everyone ||= requests
    for (const key of members) if (canHold(key)) touched.add(key)
    if (everyone || anyHeld || touched.size > 0) changed.raise()
  })

  while (true) {
    const current = yield* world
    const pending = (yield* approvals.list("pending", MAX_PENDING)).filter(
      ({ host, member }) => host === null && isLocal(member),
    )
    const keys = new Set([...touched, ...pending.map(({ member }) => member)])
    touched.clear()
    if (everyone) {
      everyone = false
      for (const key of yield* journal.mail.busy) keys.add(key)
      for (const member of roster.members) if (member.delivery === "pull" && canHold(member.key)) keys.add(member.key)
    }

    const wanted = new Set<string>()
    for (const member of [...keys].filter(isLocal).map((key) => roster.byKey(key))) {
      const gate = member.delivery === "push" ? pushGate(current, member) : pullGate(member)
      for (const { hold, sender, firstId } of member.gone === null ? yield* journal.guards.held(gate) : []) {
        const id = messageId("hold", hold, firstId)
        wanted.add(id)
        const known = pending.find((approval) => approval.id === id) ?? (yield* approvals.get(id))
        if (known !== undefined && known.state !== "closed") continue
        const [first] = yield* journal.mail.get([firstId])
        const about = { kind: hold, member: member.key, sender, detail: first?.body ?? "", cwd: member.cwd }
        yield* approvals.request({
          ...undecided,
          ...about,
          id,
          host: null,
          questions: [],
          createdAt: current.now,
          expiresAt: null,
        })
        yield* Effect.logWarning(`Mail to ${member.id} is held (${hold}). See \`agent-relay approvals\`.`)
      }
    }
    for (const { id } of pending) {
      if (!wanted.has(id)) yield* approvals.decide(id, { state: "closed", decidedBy: "relay", answers: null })
    }
    anyHeld = wanted.size > 0
    yield* changed.wait
    yield* Effect.sleep(SPACING_MS)
  }
})

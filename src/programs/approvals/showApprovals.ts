import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import type { ApprovalRecord } from "../../services/Approval.ts"
import type { JournalError } from "../../services/Errors.ts"
import type { Harness } from "../../services/Harness.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberRecord } from "../../services/Member.ts"
import { makeSignal } from "../listeners.ts"
import { isLoaded, world, type World, type WorldServices } from "../presence.ts"
import { approvalView, MAX_PENDING, recordDecision } from "./record.ts"

/** The conversation that delegated. For held mail, failing that, the one that it is addressed to. */
const venueOf = (
  current: World,
  harness: Harness,
  { sender, member, host }: ApprovalRecord,
): MemberRecord | undefined =>
  (host === null ? [sender, member] : [sender])
    .map((key) => current.roster.byKey(key))
    .find((candidate) => candidate.harness === harness.name && isLoaded(current, candidate))

/** Shows each pending approval in one of this host's conversations, and takes it away once it is decided anywhere. */
export const showApprovals = Effect.fnUntraced(function* (
  harness: Harness,
): Effect.fn.Return<never, JournalError, WorldServices | Scope.Scope> {
  const journal = yield* Journal
  const shown = yield* FiberMap.make<string>()
  const changed = makeSignal()
  let anyPending = true
  yield* journal.subscribe(({ requests, roster }) => (requests || (roster && anyPending)) && changed.raise())

  const show = Effect.fnUntraced(function* (approval: ApprovalRecord, venue: MemberRecord) {
    const decision = yield* harness.show?.(venue.nativeId ?? "", approvalView(yield* world, approval)) ?? Effect.never
    if (decision !== undefined)
      yield* Effect.ignore(recordDecision(approval, decision, `the user in ${venue.id}`), { log: "Warn" })
    // Staying in the map keeps a card that was put off from coming straight back.
    return yield* Effect.never
  })

  while (true) {
    const current = yield* world
    const pending = yield* journal.approvals.list("pending", MAX_PENDING)
    anyPending = pending.length > 0
    const wanted = new Set<string>()
    for (const approval of pending.toReversed()) {
      const venue = venueOf(current, harness, approval)
      if (venue === undefined || venue.remote || venue.holder !== current.processes.self) continue
      wanted.add(approval.id)
      yield* FiberMap.run(shown, approval.id, show(approval, venue), { onlyIfMissing: true })
    }
    for (const [id] of Array.from(shown)) if (!wanted.has(id)) yield* FiberMap.remove(shown, id)
    yield* changed.wait
  }
})

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import type { JournalError } from "../../services/Errors.ts"
import { type Harness, type Sighting, Unreachable } from "../../services/Harness.ts"
import { type Attempt, Journal } from "../../services/Journal.ts"
import type { MemberKey, MemberRecord } from "../../services/Member.ts"
import type { Mode } from "../../services/Message.ts"
import { isHeldElsewhere } from "../enrollment.ts"
import { isPaused, pushGate } from "../guards.ts"
import type { Signal } from "../listeners.ts"
import { world, type WorldServices } from "../presence.ts"
import { monotonicNow } from "../time.ts"
import { nextInLine } from "./batch.ts"
import { follow, isPushed } from "./follower.ts"
import { handOver } from "./handOver.ts"
import { pauseOf } from "./outage.ts"
import { reconcile } from "./reconcile.ts"

/** How long a conversation stays open with nothing to do, since mail comes in bursts. */
const LINGER_MS = 2000
const RECONCILE_RETRY_MS = 2000
const FIRST_RETRY_MS = 50
const LAST_RETRY_MS = 20_000
const WATCH_RETRY_MS = 500
/** How long the next turn waits for the last one to be recorded. A turn in another process may never be seen to end. */
const RECORDING_MS = 2000

/** What a courier needs from the service that runs it. */
export interface Route {
  readonly key: MemberKey
  readonly harness: Harness
  /** Raised when the member's mail has changed. */
  readonly changed: Signal
  /** Raised when a failed delivery is worth another try at once. */
  readonly retry: Signal
  /** Commits a sighting, with all that were reported before it. */
  readonly enroll: (sighting?: Sighting) => Effect.Effect<void, JournalError>
  readonly syncChains: Effect.Effect<void, JournalError>
}

/** Delivers to one member, and ends when nothing is left to do. */
export const courier = Effect.fnUntraced(function* (
  route: Route,
): Effect.fn.Return<void, never, WorldServices | Scope.Scope> {
  const { key, harness, changed } = route
  const journal = yield* Journal
  const { host, processes } = yield* world
  const member = (): MemberRecord => journal.roster.byKey(key)
  const conversation = yield* harness.open(member())
  const watchers = yield* FiberMap.make<string>()
  const nextLook = new Map<string, number>()
  let lastFailure = { turn: member().failedTurn, seenAt: -Infinity }
  let hasUnrecordedTurn = false

  const update = (
    change: (now: MemberRecord) => Partial<MemberRecord> | undefined,
  ): Effect.Effect<void, JournalError> =>
    journal.edit(() =>
      Effect.sync(() => {
        const set = change(member())
        return set === undefined ? [] : [{ key, set }]
      }),
    )

  /** Makes this process the only one that may load the conversation. */
  const hold = Effect.gen(function* () {
    yield* route.enroll()
    if (harness.site === undefined || member().holder === processes.self) return
    yield* update((now) =>
      now.holder === processes.self || isHeldElsewhere({ processes }, now)
        ? undefined
        : { holder: processes.self, presence: "unloaded" },
    )
    if (member().holder !== processes.self) yield* new Unreachable({ message: "Another process has it open." })
  })

  /** Runs beside the deliveries, which may be waiting for the very turn that it watches. */
  const watch = (
    name: string,
    watcher: Effect.Effect<void, unknown, WorldServices>,
  ): Effect.Effect<unknown, never, WorldServices> =>
    FiberMap.run(
      watchers,
      name,
      watcher.pipe(
        Effect.tapCause((cause) =>
          Cause.hasDies(cause) ? Effect.logError(`Following ${member().id} failed`, cause) : Effect.void,
        ),
        Effect.catchCause(() => Effect.sleep(WATCH_RETRY_MS)),
        Effect.ensuring(Effect.sync(changed.raise)),
      ),
      { onlyIfMissing: true },
    )

  const confirmPull = (attempt: Attempt, callId: string): Effect.Effect<void, unknown> =>
    Effect.flatMap(conversation.lostResult({ ...attempt, callId }), (lost) =>
      journal.attempts.confirm(attempt.id, callId, lost),
    )

  /** What should happen next. Unsettled attempts come first, so that order survives a crash. */
  const plan = Effect.gen(function* () {
    const current = yield* world
    const now = yield* monotonicNow
    const attempts = yield* journal.attempts.unfinished(key)
    const tasks = yield* journal.tasks.underWay(key)
    for (const attempt of attempts)
      if (attempt.callId !== null) yield* watch(attempt.id, confirmPull(attempt, attempt.callId))
    const hasTurn = attempts.some((attempt) => isPushed(attempt) && attempt.state === "running")
    hasUnrecordedTurn = hasTurn && tasks.some(({ stage }) => stage === "turn")
    if (hasTurn || tasks.length > 0) yield* watch("turns", Effect.scoped(follow(conversation, key, route.syncChains)))
    const due = attempts.find(({ id, state }) => state !== "running" && (nextLook.get(id) ?? 0) <= now)
    if (due !== undefined) return due
    if (member().gone === null && !isPaused(current, member())) {
      const recipient = { gate: pushGate(current, member()), tasks, singly: conversation.singly === true }
      const next = yield* nextInLine(journal.mail, recipient, 1)
      if (lastFailure.turn !== member().failedTurn) lastFailure = { turn: member().failedTurn, seenAt: now }
      if (next !== undefined) return now - lastFailure.seenAt < pauseOf(member()) ? "wait" : next.mode
    }
    return attempts.length + tasks.length > 0 ? "wait" : "done"
  })

  const untilPlanLeaves = Effect.fnUntraced(function* (mode: Mode) {
    do yield* changed.wait
    while ((yield* plan) === mode)
    return undefined
  })

  const deliver = Effect.fnUntraced(function* (mode: Mode) {
    if (mode !== "quiet") yield* hold
    const sighting = yield* Effect.raceFirst(conversation.ready(mode), untilPlanLeaves(mode))
    if (sighting === undefined) return
    // How a task's turn ended decides what may go next, and whether anything may.
    if (mode === "followup" && hasUnrecordedTurn) {
      const recorded = Effect.gen(function* () {
        while ((yield* plan) === mode && hasUnrecordedTurn) yield* changed.wait
      })
      yield* Effect.timeoutOption(recorded, RECORDING_MS)
      if ((yield* plan) !== mode) return
    }
    // Loading may have shown the conversation's access, on which the gate depends.
    yield* route.enroll(sighting)
    const fence = harness.site === undefined ? { epoch: host.epoch() ?? -1 } : { process: processes.self }
    if (member().obstacle !== null) yield* update(() => ({ obstacle: null }))
    if (!(yield* handOver(conversation, member(), mode, fence))) yield* changed.waitAtMost(FIRST_RETRY_MS)
  })

  const step = Effect.gen(function* () {
    const next = yield* plan
    if (next === "done") return (yield* Effect.timeoutOption(changed.wait, LINGER_MS))._tag === "Some"
    if (next === "wait") yield* changed.waitAtMost(RECONCILE_RETRY_MS)
    else if (typeof next === "string") yield* deliver(next)
    else {
      yield* hold
      if (yield* reconcile(conversation, next)) nextLook.delete(next.id)
      else nextLook.set(next.id, (yield* monotonicNow) + RECONCILE_RETRY_MS)
    }
    return true
  })

  // A busy or absent recipient is no failure: there is no limit on the number of tries.
  for (let delay = FIRST_RETRY_MS; ;) {
    const result = yield* Effect.result(step)
    if (result._tag === "Success") {
      if (!result.success) return
      delay = FIRST_RETRY_MS
      continue
    }
    const { _tag, message } = result.failure
    if (_tag === "NoDirectory") yield* Effect.ignore(journal.mail.abandon(new Map([[key, message]])))
    if (_tag !== "JournalError") {
      yield* Effect.ignore(
        update((now) => {
          const unused = now.holder === processes.self && now.presence === "unloaded"
          const set = _tag === "Gone" && now.origin !== "relay" ? { gone: message } : { obstacle: message }
          return now.obstacle === message && !unused ? undefined : { ...set, holder: unused ? null : now.holder }
        }),
      )
    }
    yield* route.retry.waitAtMost(delay)
    delay = Math.min(delay * 2, _tag === "JournalError" ? RECONCILE_RETRY_MS : LAST_RETRY_MS)
  }
})

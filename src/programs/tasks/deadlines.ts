import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { makeSignal } from "../listeners.ts"
import { presenceOf, unreachableBecause, world, type World, type WorldServices } from "../presence.ts"
import { monotonicNow } from "../time.ts"
import { whyOpen } from "./taskView.ts"
import { STALL_MS } from "./transitions.ts"

const UNREACHABLE_MS = 30_000
const LOOK_SPACING_MS = 5000

/** An obstacle is only noted when a delivery is tried, so it says nothing of a member that is in a turn. */
const isCutOff = (current: World, key: MemberKey): boolean => {
  const worker = current.roster.byKey(key)
  return (
    !!unreachableBecause(current, worker) || (worker.obstacle !== null && presenceOf(current, worker) !== "running")
  )
}

/** Keeps every open task from being silent for ever: it ends unanswered questions, and tells askers of stalls. */
export const watchDeadlines: Effect.Effect<never, JournalError, WorldServices | Scope.Scope> = Effect.gen(function* () {
  const { tasks, subscribe, roster } = yield* Journal
  const changed = makeSignal()
  yield* subscribe(({ expiry }) => expiry && changed.raise())
  let cutOffSince = new Map<MemberKey, number>()
  let lastLook = Infinity

  while (true) {
    const current = yield* world
    const deadlines = yield* tasks.deadlines
    if (current.now < lastLook && deadlines.length > 0) yield* tasks.restartDeadlines
    lastLook = current.now

    const now = yield* monotonicNow
    const cutOff = deadlines.filter(({ worker }) => roster.has(worker) && isCutOff(current, worker))
    cutOffSince = new Map(cutOff.map(({ worker }) => [worker, cutOffSince.get(worker) ?? now]))
    for (const [worker, since] of cutOffSince) {
      if (now - since < UNREACHABLE_MS) continue
      const stalled = (yield* tasks.due(worker)).filter(
        ({ task }) => Math.abs(current.now - task.createdAt) >= UNREACHABLE_MS,
      )
      yield* Effect.forEach(
        stalled,
        (entry) => tasks.apply(entry.task.id, { _tag: "Stalled", reason: whyOpen(current, entry) }),
        { concurrency: "unbounded" },
      )
    }

    const next = deadlines.reduce((earliest, { at }) => Math.min(earliest, at), Infinity)
    const unanswered = `Nobody answered your question in ${current.settings.approvalTimeoutMs} ms (approvalTimeoutMs). Decide for yourself and go on, or reply to the task with kind failed.`
    yield* Effect.forEach(
      next <= current.now ? yield* tasks.due() : [],
      (entry) =>
        tasks.apply(
          entry.task.id,
          entry.task.kind === "question"
            ? { _tag: "Failed", cause: unanswered }
            : {
                _tag: "Stalled",
                reason: `Nothing has happened for ${STALL_MS / 60_000} minutes. ${whyOpen(current, entry)}`,
              },
          entry.task.revision,
        ),
      { concurrency: "unbounded" },
    )
    yield* changed.waitAtMost(Math.max(50, Math.min(next - current.now, LOOK_SPACING_MS)))
  }
})

import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { raiseHolds } from "../programs/approvals/raiseHolds.ts"
import { showApprovals } from "../programs/approvals/showApprovals.ts"
import { courier } from "../programs/delivery/courier.ts"
import { grantCreations } from "../programs/delivery/creations.ts"
import { expireMail, followRoster, keepIndex } from "../programs/delivery/housekeeping.ts"
import { makeLookout } from "../programs/delivery/lookout.ts"
import { isHeldElsewhere } from "../programs/enrollment.ts"
import { makeSignal, type Signal } from "../programs/listeners.ts"
import type { WorldServices } from "../programs/presence.ts"
import { watchDeadlines } from "../programs/tasks/deadlines.ts"
import { Delivery } from "../services/Delivery.ts"
import { CodexThreads, DshAgents, type Harness } from "../services/Harness.ts"
import { Host, Processes } from "../services/Host.ts"
import { Journal } from "../services/Journal.ts"
import type { MemberKey, MemberRecord } from "../services/Member.ts"

interface Running {
  readonly harness: Harness
  readonly changed: Signal
  readonly retry: Signal
  member: MemberRecord
  fiber?: Fiber.Fiber<void>
}

export const layer: Layer.Layer<Delivery, never, WorldServices | CodexThreads> = Layer.effect(
  Delivery,
  Effect.gen(function* () {
    const journal = yield* Journal
    const { roster } = journal
    const host = yield* Host
    const processes = yield* Processes
    const builtIn = [yield* CodexThreads, ...Option.toArray(yield* Effect.serviceOption(DshAgents))]
    const harnesses = new Set<Harness>()
    const couriers = new Map<MemberKey, Running>()
    const lookout = yield* makeLookout()
    const publishSites = (): void => host.publish(() => ({ sites: [...harnesses].flatMap(({ site }) => site ?? []) }))
    const attach = Effect.fnUntraced(function* (harness: Harness) {
      yield* lookout.watch(harness)
      yield* Effect.addFinalizer(() => {
        harnesses.delete(harness)
        publishSites()
        // An app's handler must have ended before the resources that it uses are closed.
        const own = [...couriers.values()].filter((running) => running.harness === harness)
        return Fiber.interruptAll(own.flatMap(({ fiber }) => fiber ?? []))
      })
      harnesses.add(harness)
      publishSites()
    }, Effect.uninterruptible)
    yield* Effect.forEach(builtIn, attach)
    const run = yield* FiberSet.makeRuntime<WorldServices, void, never>()

    /** The harness through which this host, and no other, may deliver to the member now. */
    const harnessFor = (member: MemberRecord): Harness | undefined =>
      member.delivery === "pull" || member.remote
        ? undefined
        : [...harnesses].find(({ name, site }) =>
            name !== member.harness
              ? false
              : site === undefined
                ? host.epoch() !== undefined
                : site === member.site && !isHeldElsewhere({ processes }, member),
          )

    const wake = (key: MemberKey): void => {
      if (!roster.has(key)) return
      const member = roster.byKey(key)
      const harness = harnessFor(member)
      const running = couriers.get(key)
      if (running !== undefined) {
        if (harness === undefined) return running.fiber?.interruptUnsafe()
        if (member.presence === "idle" && running.member.presence === "unloaded") running.retry.raise()
        running.member = member
        return running.changed.raise()
      }
      if (harness === undefined) return
      const started: Running = { harness, changed: makeSignal(), retry: makeSignal(), member }
      couriers.set(key, started)
      started.fiber = run(
        Effect.yieldNow.pipe(
          Effect.andThen(
            courier({
              ...started,
              key,
              enroll: (sighting) => lookout.enrollWith(harness, sighting),
              syncChains: lookout.syncChains,
            }),
          ),
          Effect.scoped,
          Effect.tapDefect((defect) => Effect.logError(`Delivery to ${member.id} failed`, defect)),
          // Mail that came while the courier was closing would otherwise wait for the next heartbeat.
          Effect.onExit((exit) =>
            Effect.sync(() => {
              couriers.delete(key)
              if (exit._tag === "Success" && started.changed.isRaised()) wake(key)
            }),
          ),
        ),
      )
    }

    /** Signals can be missed, so every heartbeat also looks at all the mail that waits. */
    const sweep = Effect.gen(function* () {
      const keys = yield* journal.mail.busy
      for (const [key, running] of couriers) if (!harnessFor(roster.byKey(key))) running.fiber?.interruptUnsafe()
      for (const key of keys) wake(key)
      // A courier that could not record its end would keep the next owner waiting for this host for ever.
      for (const { id, member } of roster.hosts.length > 1 ? yield* journal.attempts.unreleased(host.id) : []) {
        if (!couriers.has(member)) yield* journal.attempts.cut(id, true)
      }
    })
    const sweepDue = makeSignal()
    const retryAll = (): void => {
      for (const { retry } of couriers.values()) retry.raise()
      sweepDue.raise()
    }

    yield* journal.subscribe(({ members, roster: rosterChanged }) => {
      for (const key of members) if (!rosterChanged || couriers.has(key)) wake(key)
      if (rosterChanged) sweepDue.raise()
    })
    yield* host.subscribe(retryAll)
    yield* host.supervise("delivery", Effect.forever(Effect.andThen(sweep, sweepDue.wait)))
    yield* host.supervise("expiry", expireMail)
    yield* host.supervise("roster", followRoster)
    yield* host.supervise("tasks", host.whileLeading(watchDeadlines))
    yield* host.supervise("holds", host.whileLeading(raiseHolds))
    yield* host.supervise("search", host.whileLeading(keepIndex))
    for (const harness of builtIn) if (harness.show) yield* host.supervise("approvals", showApprovals(harness))
    yield* host.supervise("creation", grantCreations(builtIn, lookout))

    return Delivery.of({
      attach,
      drain: Effect.map(sweep, retryAll),
      enroll: lookout.enroll,
      syncChains: lookout.syncChains,
      checkWindow: (member) =>
        Effect.andThen(harnessFor(member)?.checkWindow?.(member.nativeId ?? "") ?? Effect.void, lookout.enroll),
    })
  }),
)

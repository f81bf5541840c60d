import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Scheduler from "effect/Scheduler"
import type * as Scope from "effect/Scope"
import { setImmediate as microtasksDone } from "node:timers/promises"

const START_OF_TIME = Date.UTC(2030, 0, 1)

/** Sets the time of day back, as a person or NTP can. Sleeps and monotonic time go on as they were. */
export const setClockBack = (millis: number) =>
  Clock.clockWith((clock) => Effect.sync(() => void ((clock as VirtualClock).behind += millis)))

type VirtualClock = Clock.Clock & { behind: number }

/**
 * Runs an effect on a clock that jumps to the next sleeper whenever nothing else can run.
 * Unlike TestClock it also waits for promises, which the DSH adapter is made of, and needs no adjusting.
 * A defect that any fiber logs fails the run.
 */
export async function virtually<A, E>(effect: Effect.Effect<A, E, Scope.Scope>): Promise<A> {
  let now = START_OF_TIME
  const tasks = new Set<() => void>()
  const sleepers: { at: number; wake: () => void }[] = []
  const nanos = () => BigInt(Math.round(now)) * 1_000_000n

  const clock: VirtualClock = {
    behind: 0,
    currentTimeMillisUnsafe: () => Math.floor(now) - clock.behind,
    currentTimeMillis: Effect.sync(() => clock.currentTimeMillisUnsafe()),
    currentTimeNanosUnsafe: nanos,
    currentTimeNanos: Effect.sync(nanos),
    monotonicTimeNanosUnsafe: nanos,
    monotonicTimeNanos: Effect.sync(nanos),
    sleep: (duration) =>
      Effect.callback<void>((resume) => {
        const sleeper = { at: now + Duration.toMillis(duration), wake: () => resume(Effect.void) }
        sleepers.splice(sleepers.findLastIndex(({ at }) => at <= sleeper.at) + 1, 0, sleeper)
        return Effect.sync(() => sleepers.includes(sleeper) && sleepers.splice(sleepers.indexOf(sleeper), 1))
      }),
  }
  const scheduler = new Scheduler.MixedScheduler("async", (run) => {
    const task = () => run()
    tasks.add(task)
    return () => tasks.delete(task)
  })
  const defects: unknown[] = []
  const logger = Logger.make(({ logLevel, message, cause }) => {
    if (logLevel === "Error") defects.push(new Error(`${String(message)} ${String(cause)}`))
  })

  const fiber = Effect.runFork(
    effect.pipe(
      Effect.scoped,
      Effect.provideService(Clock.Clock, clock),
      Effect.provide(Logger.layer([logger])),
      Effect.withTracerEnabled(false),
    ),
    { scheduler },
  )
  for (let spins = 0; fiber.pollUnsafe() === undefined;) {
    for (const task of tasks) {
      tasks.delete(task)
      task()
      if (++spins > 1_000_000) throw new Error("Fibers keep running without letting time pass")
    }
    await microtasksDone()
    if (tasks.size > 0 || fiber.pollUnsafe() !== undefined) continue
    const sleeper = sleepers.shift()
    if (sleeper === undefined || sleeper.at > START_OF_TIME + 48 * 3_600_000) throw new Error("The effect never ends")
    if (sleeper.at > now) spins = 0
    now = sleeper.at
    sleeper.wake()
  }
  const result = await Effect.runPromise(fiber.pollUnsafe() ?? Effect.interrupt)
  if (defects.length > 0) throw defects[0]
  return result
}

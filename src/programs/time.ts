import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"

/** For durations: unlike the time of day, it is never set back or forward. */
export const monotonicMillis = (clock: Clock.Clock): number => Number(clock.monotonicTimeNanosUnsafe() / 1000n) / 1000

export const monotonicNow: Effect.Effect<number> = Clock.clockWith((clock) => Effect.succeed(monotonicMillis(clock)))

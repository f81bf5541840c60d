import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Scope from "effect/Scope"

export type Subscribe<A> = (listener: (value: A) => void) => Effect.Effect<void, never, Scope.Scope>

export interface Listeners<A> {
  readonly subscribe: Subscribe<A>
  /** For a listener that comes and goes more often than its scope. */
  readonly add: (listener: (value: A) => void) => void
  readonly remove: (listener: (value: A) => void) => void
  readonly emit: (value: A) => void
  readonly isEmpty: () => boolean
}

export const makeListeners = <A = void>(): Listeners<A> => {
  const listeners = new Set<(value: A) => void>()
  return {
    subscribe: (listener) =>
      Effect.asVoid(
        Effect.acquireRelease(
          Effect.sync(() => listeners.add(listener)),
          () => Effect.sync(() => listeners.delete(listener)),
        ),
      ),
    add: (listener) => void listeners.add(listener),
    remove: (listener) => void listeners.delete(listener),
    isEmpty: () => listeners.size === 0,
    emit: (value) => {
      for (const listener of listeners) listener(value)
    },
  }
}

/** Remembers that something happened. Any number of raises between two waits count as one. */
export interface Signal {
  readonly raise: () => void
  readonly isRaised: () => boolean
  readonly wait: Effect.Effect<void>
  /** Waits no longer than this, since the news that it waits for can be missed. */
  readonly waitAtMost: (millis: number) => Effect.Effect<void>
}

export const makeSignal = (): Signal => {
  const latch = Latch.makeUnsafe()
  // Yielding keeps the waiter off the stack of whoever raised the signal, which may be a host's event handler.
  const wait = latch.await.pipe(Effect.andThen(Effect.yieldNow), Effect.andThen(latch.close), Effect.asVoid)
  return {
    raise: () => void latch.openUnsafe(),
    isRaised: () => latch.isOpen(),
    wait,
    waitAtMost: (millis) => Effect.asVoid(Effect.timeoutOption(wait, millis)),
  }
}

/** Runs `probe` now, on each event and at least every `recheckMs`, until it gives a value. */
export const until = <A, E, R, Event>(
  subscribe: Subscribe<Event>,
  recheckMs: number,
  probe: Effect.Effect<A | undefined, E, R>,
): Effect.Effect<A, E, R> =>
  Effect.scopedWith(
    Effect.fnUntraced(function* (scope) {
      const signal = makeSignal()
      yield* Effect.provideService(subscribe(signal.raise), Scope.Scope, scope)
      while (true) {
        const value = yield* probe
        if (value !== undefined) return value
        yield* signal.waitAtMost(recheckMs)
      }
    }),
  )

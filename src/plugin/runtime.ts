import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import { relayHome } from "../layers/home.ts"
import { fileLogger } from "../layers/Log.ts"
import * as RelayLayer from "../layers/Relay.ts"
import { makeListeners, until } from "../programs/listeners.ts"
import { supervise } from "../programs/supervise.ts"
import { type RelayConfig, Settings } from "../services/Config.ts"
import { describeError, refuse, type RelayError } from "../services/Errors.ts"
import { Host } from "../services/Host.ts"
import { Relay } from "../services/Relay.ts"
import type { DshContext } from "./dsh.ts"
import * as DshAgents from "./DshAgents.ts"

const RECHECK_MS = 1000

/** Runs an effect on the relay, once it is up. Rejects with what the model should read. */
export type WithRelay = <A>(
  use: (relay: Relay["Service"], settings: Settings["Service"]) => Effect.Effect<A, RelayError>,
  signal?: AbortSignal,
) => Promise<A>

export interface Runtime {
  readonly withRelay: WithRelay
  readonly stop: () => Promise<void>
}

/**
 * Runs the relay beside DSH without delaying its boot. While the relay cannot start, DSH is
 * unaffected, the tools say why, and the start is tried again.
 */
export const startRuntime = (ctx: DshContext, config: RelayConfig, warnings: ReadonlyArray<string>): Runtime => {
  const logger = Logger.layer([fileLogger(relayHome(config.home))])
  const changes = makeListeners()
  let running:
    | { readonly relay: Relay["Service"]; readonly settings: Settings["Service"]; readonly calls: FiberSet.FiberSet }
    | undefined
  let problem: string | undefined

  const live = Effect.gen(function* () {
    const services = yield* Layer.build(
      Layer.provide(RelayLayer.layer(config), DshAgents.layer(ctx, config.dshAgentPreset)),
    )
    if (warnings.length > 0) Context.get(services, Host).warn("plugin", warnings.join(" "))
    running = {
      relay: Context.get(services, Relay),
      settings: Context.get(services, Settings),
      calls: yield* FiberSet.make(),
    }
    problem = undefined
    changes.emit()
    return yield* Effect.never
  })
  const report = (state: string): void => {
    if (state === "running") return
    problem = state.replace(/^restarting: /, "")
    console.error(`agent-relay: ${problem}`)
    changes.emit()
  }
  const fiber = Effect.runFork(
    supervise("relay", live, report).pipe(
      Effect.andThen(Effect.never),
      Effect.scoped,
      Effect.provide(logger),
      Effect.withTracerEnabled(false),
    ),
  )

  const started = until(
    changes.subscribe,
    RECHECK_MS,
    Effect.suspend(() =>
      problem === undefined
        ? Effect.succeed(running)
        : Effect.fail(refuse("unavailable", `Agent Relay is not running. ${problem}`)),
    ),
  )

  return {
    withRelay: (use, signal) =>
      started
        .pipe(
          // Calls belong to the relay's scope, so that unloading the plugin ends them first.
          Effect.flatMap(({ relay, settings, calls }) =>
            Effect.acquireUseRelease(
              FiberSet.run(calls, Effect.interruptible(use(relay, settings))),
              Fiber.join,
              Fiber.interrupt,
            ),
          ),
          Effect.mapError((error) => new Error(describeError(error))),
          Effect.provide(logger),
          (call) => Effect.runPromiseExit(call, { signal }),
        )
        .then((exit) => {
          if (exit._tag === "Success") return exit.value
          throw Cause.hasInterruptsOnly(exit.cause)
            ? new Error("The call was stopped, or the relay was reloaded. No mail was taken.")
            : Cause.squash(exit.cause)
        }),
    stop: () => {
      problem = "It was unloaded."
      changes.emit()
      return Effect.runPromise(Fiber.interrupt(fiber))
    },
  }
}

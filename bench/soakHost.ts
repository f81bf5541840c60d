// A relay that prints its number of fibers and its heap every ten seconds. Usage: node --expose-gc soakHost.ts <config as JSON>
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Metric from "effect/Metric"
import { builtFile } from "../test/support/hosts/paths.ts"

const { Relay } = (await import(builtFile("lib/index.mjs"))) as typeof import("../src/index.ts")

await Effect.gen(function* () {
  const gauge = (yield* Metric.snapshot).find(({ id }) => id === "child_fibers_active")
  gc?.()
  const fibers = gauge?.type === "Gauge" ? Number(gauge.state.value) : NaN
  console.log(JSON.stringify({ fibers, heapMiB: process.memoryUsage().heapUsed / 2 ** 20 }))
  yield* Effect.sleep(10_000)
}).pipe(
  Effect.forever,
  Effect.provide(Relay.layer(JSON.parse(process.argv[2] ?? "{}"))),
  Effect.provide(Logger.layer([])),
  Metric.enableRuntimeMetrics,
  Effect.runPromise,
)

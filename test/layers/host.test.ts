import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { expect } from "vitest"
import * as HostLayer from "../../src/layers/Host.ts"
import { JournalError } from "../../src/services/Errors.ts"
import { Processes } from "../../src/services/Host.ts"
import { Journal } from "../../src/services/Journal.ts"
import { scenario, settle } from "../support/scenario.ts"

// While its row stays, the host counts as suspended, and mail that it had claimed stays uncertain.
scenario("a host that stops while the journal is down is removed by another of its process", function* () {
  const journal = yield* Journal
  const remove = () => Effect.fail(new JournalError({ message: "down" }))
  const other = Layer.provide(Layer.fresh(HostLayer.layer), [
    Layer.succeed(Journal, { ...journal, hosts: { ...journal.hosts, remove } }),
    Layer.succeed(Processes, { self: "test", exists: () => true }),
  ])
  const hostCount = Effect.map(settle, () => journal.roster.hosts.length)
  expect(yield* Effect.provide(hostCount, other)).toBe(2)
  expect(yield* hostCount).toBe(1)
})

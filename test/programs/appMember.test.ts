import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as Tracer from "effect/Tracer"
import { describe, expect, it } from "vitest"
import { Relay } from "../../src/index.ts"
import { TestRelay } from "../../src/testing.ts"
import { memberOf, messageNow, scenario, sendOne, settle } from "../support/scenario.ts"

describe("an app with a handler", () => {
  scenario("has that handler end before its resources close", function* ({ relay, alice }) {
    const events = []
    const note = (event) => Effect.sync(() => events.push(event))
    yield* Effect.scoped(
      Effect.gen(function* () {
        yield* Effect.addFinalizer(() => note("closed"))
        yield* relay.join({ id: "app", handle: () => Effect.ensuring(Effect.never, Effect.delay(note("ended"), 50)) })
        yield* alice.send({ to: "app", body: "work" })
        yield* settle
      }),
    )
    expect(events).toEqual(["ended", "closed"])
  })

  scenario("gets its mail in order, answers tasks, and has mail wait while it is away", function* ({ relay, alice }) {
    const seen = []
    const app = {
      id: "app",
      handle: ({ body }) => (
        seen.push(body),
        body === "bad" ? Effect.fail(new Error("No good")) : Effect.succeed(`Re: ${body}`)
      ),
    }
    yield* Effect.scoped(
      Effect.gen(function* () {
        yield* relay.join(app)
        expect(yield* memberOf(alice, "app")).toMatchObject({ harness: "external", delivery: "push", presence: "idle" })
        for (const id of ["app", "bob"]) expect((yield* Effect.flip(relay.join({ ...app, id }))).code).toBe("conflict")
        expect(yield* alice.ask({ to: "app", body: "one" })).toMatchObject({ outcome: "answered", answer: "Re: one" })
        expect(yield* alice.ask({ to: "app", body: "bad" })).toMatchObject({
          outcome: "failed",
          reason: expect.stringContaining("No good"),
        })
      }),
    )
    for (const body of ["two", "three"])
      expect((yield* sendOne(alice, { to: "app", body })).waitingFor).toMatch(/app is not running/)
    yield* relay.join(app)
    yield* settle
    expect(seen).toEqual(["one", "bad", "two", "three"])
  })

  scenario("is interrupted when its task is cancelled", function* ({ relay, alice }) {
    let interrupted = false
    yield* relay.join({
      id: "app",
      handle: () => Effect.onInterrupt(Effect.never, () => Effect.sync(() => (interrupted = true))),
    })
    const { id } = yield* Effect.tap(sendOne(alice, { to: "app", body: "work", kind: "task" }), settle)
    yield* Effect.tap(alice.cancel({ id }), settle)
    expect(interrupted).toBe(true)
  })

  scenario("gets a cut message again only if it says that it lacks it", function* ({ relay, alice }) {
    for (const [id, has, calls, state] of [
      ["lacks", false, 1, "accepted"],
      ["has", true, 0, "accepted"],
      ["mute", undefined, 0, "uncertain"],
    ]) {
      const sent = yield* Effect.scoped(
        Effect.andThen(
          relay.join({ id, handle: () => Effect.never }),
          Effect.tap(sendOne(alice, { to: id, body: "cut" }), settle),
        ),
      )
      let handled = 0
      yield* settle
      yield* relay.join({
        id,
        handle: () => Effect.sync(() => `${++handled}`),
        has: has === undefined ? undefined : () => Effect.succeed(has),
      })
      yield* settle
      expect([handled, (yield* messageNow(alice, sent.id)).state], id).toEqual([calls, state])
    }
  })

  it("gets the relay's spans and metrics through Effect's own", async () => {
    const spans = new Set<string>()
    const tracer = Tracer.make({ span: (options) => (spans.add(options.name), new Tracer.NativeSpan(options)) })
    const metrics = await Effect.gen(function* () {
      const relay = yield* Relay
      yield* relay.join({ id: "app", handle: () => Effect.succeed("Yes") })
      yield* relay.as("operator").ask({ to: "app", body: "Well?" })
      return yield* Metric.snapshot
    }).pipe(
      Effect.scoped,
      Effect.provide(TestRelay.layer()),
      Effect.withTracer(tracer),
      Effect.provideService(Metric.MetricRegistry, new Map()),
      Effect.runPromise,
    )
    expect([...spans]).toEqual(expect.arrayContaining(["relay.ask", "relay.deliver"]))
    expect(metrics).toMatchObject([
      { id: "agent_relay_sent_total", state: { count: 1 } },
      { id: "agent_relay_push_ms", state: { count: 1 } },
    ])
  })
})

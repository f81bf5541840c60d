import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Metric from "effect/Metric"
import * as Scope from "effect/Scope"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { Relay } from "../../src/index.ts"
import { apply } from "../../src/plugin/index.ts"
import { FakeCodex, FakeDsh, TestRelay } from "../../src/testing.ts"
import { startProcess } from "../../src/testing/fakeDshProcess.ts"
import { scratchDir } from "../support/cleanup.ts"
import { bodies, messageNow, scenario, sendOne, settle } from "../support/scenario.ts"
import { virtually } from "../support/virtualTime.ts"

describe("the relay's lifetime", () => {
  it("leaves no fiber behind when it is closed in the middle of its work", () =>
    virtually(
      Effect.gen(function* () {
        let fibers = 0
        const counting = { recordFiberStart: () => fibers++, recordFiberEnd: () => fibers-- }
        const busy = { reply: () => Effect.never }
        yield* Effect.gen(function* () {
          const recipients = [(yield* FakeCodex).open({ name: "Thread" }), (yield* FakeDsh).open(), "codex"]
          const alice = (yield* Relay).as("alice")
          yield* settle
          for (const to of [...recipients, ...recipients]) yield* Effect.andThen(alice.send({ to, body: "hi" }), settle)
          expect(fibers).toBeGreaterThan(10)
        }).pipe(
          Effect.provide(TestRelay.layer({ members: ["alice"], codex: busy, dsh: busy })),
          Effect.provideService(Metric.FiberRuntimeMetrics, counting),
        )
        expect(fibers).toBe(0)
      }),
    ))

  it("steps aside for another plugin's tool of the same name, and says so", async () => {
    const scope = Scope.makeUnsafe()
    const home = scratchDir()
    onTestFinished(() => Effect.runPromise(Scope.close(scope, Exit.void)))
    const { ctx, tools } = await Effect.runPromise(
      Scope.provide(startProcess({ home, sessions: new Map(), archived: [] }, {}), scope),
    )
    const theirs = { name: "peer_send" }
    ctx.tools.register(theirs)
    const printed = vi.spyOn(console, "error").mockImplementation(() => {})
    apply(ctx, { home, codexHome: home, bridgePort: 0 })
    expect(printed).toHaveBeenCalledWith(expect.stringMatching(/Another plugin provides the tool peer_send/))
    printed.mockRestore()
    expect([tools.get("peer_send"), tools.has("relay_send")]).toEqual([theirs, true])
  })

  let requests = 0
  const counted = { reply: () => Effect.sync(() => `Request ${++requests}`) }
  scenario(
    "makes no model request while nothing is sent",
    { codex: counted, dsh: counted },
    function* ({ codex, dsh }) {
      codex.open({ name: "Idle" })
      dsh.open()
      yield* Effect.sleep("10 minutes")
      expect(requests).toBe(0)
    },
  )
})

describe("mail that a session pulls", () => {
  const slow = { dsh: { reply: () => Effect.as(Effect.sleep(10_000), "Done.") } }
  scenario(
    "is sent again as a turn if, and only if, its log shows that the result was lost",
    slow,
    function* ({ relay, alice, dsh }) {
      for (const isError of [false, true]) {
        const nativeId = dsh.open()
        dsh.prompt(nativeId, "work")
        yield* settle
        const sent = yield* sendOne(alice, { to: nativeId, body: "mail" })
        const agent = dsh.process.agents.get(nativeId)
        agent.append({ type: "tool/call", data: { name: "relay_inbox", callId: "call-1" } })
        yield* Effect.scoped(
          relay.call(yield* relay.identify({ harness: "dsh", nativeId, callId: "call-1" }), "inbox", {}),
        )
        yield* settle
        agent.append({
          type: "tool/result",
          data: { message: { source: { kind: "tool", callId: "call-1" }, isError, content: [] } },
        })
        yield* Effect.sleep(30_000)
        expect((yield* messageNow(alice, sent.id)).receipt?.deliveredBy).toBe(isError ? "push" : "pull")
        expect(dsh.history(nativeId)).toHaveLength(isError ? 2 : 1)
      }
      expect(yield* bodies(alice)).toEqual([])
    },
  )
})

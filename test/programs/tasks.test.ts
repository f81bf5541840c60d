import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { describe, expect } from "vitest"
import { bodies, clientOf, health, memberOf, scenario, settle } from "../support/scenario.ts"

const asking = (client, params) => Effect.tap(Effect.forkChild(client.ask(params)), settle)
const taken = (client) => Effect.map(client.inbox({}), ({ messages }) => messages[0])

describe("asks", () => {
  scenario("refuse the one that closes a cycle, and the others finish", function* ({ alice, bob, carol }) {
    const first = yield* asking(alice, { to: "bob", body: "A asks B" })
    const second = yield* asking(bob, { to: "carol", body: "B asks C" })
    const closing = yield* Effect.flip(carol.ask({ to: "alice", body: "C asks A" }))
    expect(closing).toMatchObject({
      code: "wait_cycle",
      message: expect.stringContaining("carol → alice → bob → carol"),
    })
    yield* carol.send({ to: "bob", body: "from C", replyTo: (yield* taken(carol)).id })
    yield* bob.send({ to: "alice", body: "no", kind: "failed", replyTo: (yield* taken(bob)).id })
    expect(yield* Fiber.joinAll([first, second])).toMatchObject([
      { outcome: "failed", reason: "no" },
      { outcome: "answered", answer: "from C" },
    ])
    expect(yield* bodies(alice)).toEqual([])
  })

  scenario("say so when a retry repeats an answer that the inbox has given", function* ({ alice, bob }) {
    const ask = alice.ask({ to: "bob", body: "work", requestId: "r", timeoutMs: 0 })
    const { id } = yield* ask
    yield* bob.send({ to: "alice", body: "done", replyTo: (yield* taken(bob)).id })
    expect(yield* bodies(alice)).toEqual(["done"])
    expect(yield* ask).toEqual({
      id,
      to: "bob",
      outcome: "answered",
      state: "answered",
      answer: "done",
      alreadyRead: true,
    })
  })

  scenario("are not ended by progress, and keep their answer from a waiting inbox", function* ({ alice, bob }) {
    const ask = yield* asking(alice, { to: "bob", body: "work", requestId: "r" })
    const task = yield* taken(bob)
    yield* bob.send({ to: "alice", body: "half way", kind: "progress", replyTo: task.id })
    expect(yield* bodies(alice)).toEqual(["half way"])
    const polling = yield* Effect.tap(Effect.forkChild(bodies(alice, { waitMs: 5000 })), settle)
    // With one task open, `complete` needs no replyTo.
    yield* bob.send({ to: "alice", body: "done", kind: "complete" })
    const result = yield* Fiber.join(ask)
    expect([result.answer, yield* Fiber.join(polling)]).toEqual(["done", []])
    expect(yield* alice.ask({ to: "bob", body: "work", requestId: "r" })).toEqual(result)
    expect(yield* bodies(bob)).toEqual([])
  })

  scenario("keep an outcome that its worker discards, makes quiet or lets expire", function* ({ relay, bob, dsh }) {
    const session = dsh.open()
    yield* settle
    yield* (yield* clientOf(relay, "dsh", session)).ask({ to: "bob", body: "work", timeoutMs: 0 })
    const { id, from } = yield* taken(bob)
    yield* relay.as("operator").pause({})
    const reply = bob.send({ to: from, body: "done", replyTo: id, mode: "quiet", ttlMs: 10, requestId: "r" })
    expect((yield* reply).id).toBe((yield* reply).id)
    expect(yield* bob.discard({ all: true })).toEqual({ discarded: 0 })
    yield* settle
    yield* relay.as("operator").resume({})
    yield* settle
    expect(dsh.history(session)).toEqual([[expect.stringContaining("done")]])
  })

  scenario("do not promise an outcome that the operator has discarded", function* ({ alice, bob, operator }) {
    const ask = alice.ask({ to: "bob", body: "work", requestId: "r", timeoutMs: 0 })
    yield* ask
    yield* bob.send({ to: "alice", body: "done", replyTo: (yield* taken(bob)).id })
    yield* operator.discard({ all: true })
    expect(yield* ask).toMatchObject({ outcome: "failed", reason: expect.stringContaining("discarded by operator") })
  })

  const slow = { codex: { reply: () => Effect.as(Effect.sleep(120_000), "Late.") } }
  scenario(
    "wake the asking conversation once, after the default timeout or when the caller stops",
    slow,
    function* ({ relay, dsh }) {
      for (const stops of [false, true]) {
        const session = dsh.open()
        yield* settle
        const ask = yield* asking(yield* clientOf(relay, "dsh", session), { to: "codex", body: "work" })
        if (stops) yield* Fiber.interrupt(ask)
        else expect(yield* Effect.timeout(Fiber.join(ask), 59_000)).toMatchObject({ outcome: "pending" })
        yield* Effect.sleep(300_000)
        expect(dsh.history(session)).toEqual([[expect.stringContaining("Late.")]])
      }
      expect((yield* health(relay.as("operator"))).counts).toMatchObject({ accepted: 4, queued: 0 })
    },
  )

  scenario("return at once, with the remedy, when the recipient is unreachable", function* ({ alice, codex }) {
    codex.kill()
    yield* settle
    const result = yield* Effect.timeout(alice.ask({ to: "codex", body: "work" }), 10)
    expect(result).toMatchObject({ outcome: "pending", reason: expect.stringContaining("not running") })
    codex.restart()
    expect(yield* bodies(alice, { waitMs: 10_000 })).toEqual(["Done."])
  })

  scenario(
    "fail when the worker vanishes, the task is discarded, or it is cancelled",
    slow,
    function* ({ alice, bob, codex }) {
      const thread = codex.open({ name: "Doomed" })
      yield* settle
      const asks = [
        yield* asking(alice, { to: thread, body: "running" }),
        yield* asking(alice, { to: thread, body: "waiting" }),
      ]
      codex.archive(thread)
      asks.push(yield* asking(alice, { to: "bob", body: "discarded" }))
      yield* bob.discard({ all: true, reason: "busy" })
      asks.push(yield* asking(alice, { to: "bob", body: "cancelled" }))
      expect(yield* alice.cancel({ id: (yield* taken(bob)).id })).toMatchObject({ result: "withdrawn" })
      expect((yield* Fiber.joinAll(asks)).map(({ outcome, reason }) => `${outcome} ${reason}`)).toEqual(
        [/^failed .*interrupted/, /^failed .*archived/, /^failed .*discarded by bob.*busy/, /^failed .*cancelled/].map(
          (text) => expect.stringMatching(text),
        ),
      )
      expect([yield* bodies(alice), yield* bodies(bob)]).toEqual([[], [expect.stringContaining("Stop working")]])
    },
  )
})

describe("groups", () => {
  scenario("reach loaded members in one send, with a state for each", function* ({ relay, alice, dsh }) {
    const [me, near, far, asleep] = ["/a", "/a", "/b", "/a"].map((cwd) => dsh.open({ cwd }))
    yield* settle
    dsh.process.unload(asleep)
    yield* settle
    const session = yield* clientOf(relay, "dsh", me)
    const [nearId, farId] = [(yield* memberOf(alice, near)).id, (yield* memberOf(alice, far)).id]
    const recipients = (to) =>
      Effect.map(session.send({ to, body: "hi" }), ({ copies }) => copies.map((copy) => copy.to).toSorted())
    expect(yield* recipients("@workspace")).toEqual([nearId])
    expect(yield* recipients("@ALL")).toEqual(["alice", "bob", "carol", nearId, farId].toSorted())
    expect(yield* recipients(["bob", "BOB", "@workspace"])).toEqual(["bob", nearId])

    const letter = { to: ["bob", far], body: "once", requestId: "r" }
    const { copies } = yield* alice.send(letter)
    yield* settle
    expect((yield* alice.send(letter)).copies).toMatchObject([
      { id: copies[0].id, state: "queued" },
      { id: copies[1].id, state: "accepted" },
    ])
    expect((yield* Effect.flip(alice.send({ to: ["carol", "nobody"], body: "all or none" }))).code).toBe(
      "unknown_recipient",
    )
    expect(yield* bodies(relay.as("carol"))).toEqual(["hi"])
  })
})

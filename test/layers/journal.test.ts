import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { describe, expect, it } from "vitest"
import { Journal } from "../../src/index.ts"
import { scratchDir, serve } from "../support/cleanup.ts"
import { bodies, health, messageNow, scenario, sendOne } from "../support/scenario.ts"

describe("the journal file", () => {
  it("is refused, and left untouched, when a newer release wrote it", async () => {
    const relay = await serve()
    await relay.send("bob", "hello")
    await relay.stop()
    const file = join(relay.home, "journal.sqlite")
    const database = new DatabaseSync(file)
    database.exec("INSERT INTO migrations (migration_id, name) VALUES (999, 'future')")
    database.close()
    const before = readFileSync(file)
    await expect(serve({ home: relay.home })).rejects.toThrow(/written by a newer release.*Upgrade/)
    expect(readFileSync(file).equals(before)).toBe(true)
  })

  it("leaves an old journal.jsonl alone, and says that its mail was not carried over", async () => {
    const home = scratchDir()
    writeFileSync(join(home, "journal.jsonl"), "old\n")
    const relay = await serve({ home })
    expect((await relay.health()).warnings).toEqual([expect.stringContaining("not carried over")])
    expect(readFileSync(join(home, "journal.jsonl"), "utf8")).toBe("old\n")
  })
})

describe("group commit", () => {
  scenario(
    "commits concurrent sends together, and fails none for another's refusal",
    { config: { maxQueuedPerMember: 20 } },
    function* ({ alice, bob, carol }) {
      let commits = 0
      yield* (yield* Journal).subscribe(({ members }) => (commits += Math.sign(members.size)))
      const toBob = Array.from({ length: 25 }, (_, index) => alice.send({ to: "bob", body: `${index}` }))
      // Its copy for carol is written before the one for bob is refused.
      const toBoth = alice.send({ to: ["carol", "bob"], body: "both" })
      const results = yield* Effect.forEach(
        [...toBob, toBoth, alice.send({ to: "carol", body: "last" })],
        Effect.result,
        { concurrency: "unbounded" },
      )
      expect(commits).toBe(1)
      expect(results.map((result) => (result._tag === "Success" ? "sent" : result.failure.code))).toEqual([
        ...Array(20).fill("sent"),
        ...Array(6).fill("mailbox_full"),
        "sent",
      ])
      expect(yield* bodies(bob)).toEqual(Array.from({ length: 20 }, (_, index) => `${index}`))
      expect(yield* bodies(carol)).toEqual(["last"])
    },
  )

  scenario("returns the mail of a pull that is cancelled while it commits", function* ({ alice, bob }) {
    yield* alice.send({ to: "bob", body: "hello" })
    const pulling = yield* Effect.forkChild(bob.inbox({}), { startImmediately: true })
    yield* Fiber.interrupt(pulling)
    expect(yield* bodies(bob)).toEqual(["hello"])
  })
})

describe("mail", () => {
  scenario(
    "gives one message for one sender and requestId, and refuses other content",
    function* ({ alice, bob, carol }) {
      const letter = { to: "bob", body: "once", requestId: "r1" }
      const [first, second] = yield* Effect.all([sendOne(alice, letter), sendOne(alice, { ...letter, to: " BOB" })], {
        concurrency: 2,
      })
      expect(second.id).toBe(first.id)
      expect((yield* sendOne(carol, letter)).id).not.toBe(first.id)
      for (const change of [
        { body: "twice" },
        { to: "carol" },
        { kind: "task" as const },
        { mode: "steer" as const },
        { ttlMs: 5 },
      ]) {
        expect((yield* Effect.flip(alice.send({ ...letter, ...change }))).code).toBe("request_id_reused")
      }
      expect(yield* bodies(bob)).toEqual(["once", "once"])
      expect(yield* sendOne(alice, letter)).toMatchObject({ id: first.id, state: "accepted" })
    },
  )

  scenario("keeps a body exactly as it was sent", function* ({ alice, bob }) {
    const sent = ["\uFEFFbom", "nul\0after", "crlf\r\n", "'; DROP TABLE messages; --", "世界 🙂", "x".repeat(262_144)]
    for (const body of sent) yield* alice.send({ to: "bob", body })
    expect(yield* bodies(bob)).toEqual(sent)
  })

  scenario("pages a pull, and replays a batch for its requestId alone", function* ({ alice, bob, carol }) {
    for (const body of ["1", "2", "3"]) yield* alice.send({ to: "bob", body })
    expect(yield* bodies(bob, { limit: 2, requestId: "a" })).toEqual(["1", "2"])
    expect(yield* bodies(carol, { requestId: "a" })).toEqual([])
    expect(yield* bodies(bob, { requestId: "a" })).toEqual(["1", "2"])
    expect(yield* bodies(bob, { requestId: "b", waitMs: 5000 })).toEqual(["3"])
    expect(yield* bodies(bob, { waitMs: 5000 })).toEqual([])
  })

  scenario("gives a message to one of two waiting pulls", function* ({ alice, bob }) {
    const pulls = yield* Effect.forkChild(
      Effect.all([bodies(bob, { waitMs: 5000 }), bodies(bob, { waitMs: 5000 })], { concurrency: 2 }),
    )
    yield* Effect.delay(alice.send({ to: "bob", body: "one" }), 100)
    expect((yield* Fiber.join(pulls)).flat()).toEqual(["one"])
  })

  scenario("shows, counts and discards only a member's own mail", function* ({ alice, bob, carol, operator }) {
    const read = yield* sendOne(alice, { to: "bob", body: "read" })
    yield* bob.inbox({})
    const waiting = yield* sendOne(alice, { to: "bob", body: "waiting" })
    yield* operator.send({ to: "carol", body: "other" })
    expect((yield* Effect.flip(carol.status({ id: waiting.id }))).code).toBe("not_found")
    expect((yield* Effect.flip(carol.discard({ ids: [waiting.id] }))).code).toBe("not_found")
    expect((yield* health(bob)).counts).toMatchObject({ queued: 1, accepted: 1 })
    expect((yield* health(operator)).counts).toMatchObject({ queued: 2, accepted: 1 })

    expect(yield* alice.discard({ ids: [read.id] })).toEqual({ discarded: 0 })
    expect(yield* bob.discard({ all: true, reason: "enough" })).toEqual({ discarded: 1 })
    expect((yield* messageNow(alice, waiting.id)).discarded).toMatchObject({ by: "bob", reason: "enough" })
    expect(yield* operator.discard({ all: true })).toEqual({ discarded: 1 })
    expect((yield* operator.drain({})).counts).toMatchObject({ queued: 0, accepted: 1, discarded: 2 })
  })
})

import * as Effect from "effect/Effect"
import { describe, expect } from "vitest"
import { TestRelay } from "../../src/testing.ts"
import { seeded } from "../support/random.ts"
import { messageNow, scenario, sendOne } from "../support/scenario.ts"

const found = (client, params) => Effect.map(client.history(params), ({ messages }) => messages.map(({ body }) => body))

describe("history", () => {
  scenario(
    "filters by conversation, task and state, and shows a member only its own mail",
    function* ({ alice, bob, carol, operator }) {
      const task = yield* sendOne(alice, { to: "bob", body: "task", kind: "task" })
      yield* bob.inbox({})
      yield* bob.send({ to: "alice", body: "reply", replyTo: task.id })
      yield* alice.send({ to: "carol", body: "aside" })
      yield* bob.send({ to: "carol", body: "secret reply" })
      expect(yield* found(alice, {})).toEqual(["aside", "reply", "task"])
      expect(yield* found(alice, { with: "bob" })).toEqual(["reply", "task"])
      expect(yield* found(alice, { taskId: task.id })).toEqual(["reply", "task"])
      expect(yield* found(alice, { state: "queued", with: "bob" })).toEqual(["reply"])
      expect(yield* found(alice, { query: "reply" })).toEqual(["reply"])
      expect(yield* found(operator, { query: "reply", state: "queued" })).toEqual(["secret reply", "reply"])
      expect(yield* found(alice, { query: "task", taskId: task.id, state: "accepted" })).toEqual(["task"])
      expect(yield* found(carol, { taskId: task.id })).toEqual([])
      expect(yield* found(operator, { query: "reply" })).toEqual(["secret reply", "reply"])
      expect(yield* found(operator, { state: "accepted" })).toEqual(["task"])
      expect(yield* found(operator, { with: "carol", query: "reply" })).toEqual(["secret reply"])
    },
  )

  const members = ["alice", "codex-tui"]
  scenario("gives a thread the mail that waited for it in Codex's mailbox", { members }, function* (cast) {
    const { relay, operator, dsh, codex } = cast
    const strong = relay.as(yield* TestRelay.memberOf(dsh.open({ access: "danger-full-access" })))
    const sent = yield* sendOne(strong, { to: "codex-tui", body: "zebra" })
    expect(yield* found(operator, { query: "zebra", with: "codex-tui" })).toEqual(["zebra"])
    const thread = relay.as(yield* TestRelay.memberOf(codex.open({ name: "Thread", sandbox: "read-only" })))
    while ((yield* messageNow(operator, sent.id)).to === "codex-tui") yield* Effect.sleep(20)
    expect(yield* found(thread, { query: "zebra" })).toEqual(["zebra"])
    expect((yield* sendOne(thread, { to: sent.from, body: "no consent needed" })).held).toBeUndefined()
  })

  scenario("pages without a gap or a repeat", function* ({ alice, bob }) {
    const sent = Array.from({ length: 23 }, (_, index) => `note ${index}`)
    for (const [index, body] of sent.entries())
      yield* index % 3 ? alice.send({ to: "bob", body }) : bob.send({ to: "alice", body })
    yield* bob.inbox({ limit: 5 })
    for (const filter of [{}, { query: "note" }]) {
      let page = yield* alice.history({ ...filter, limit: 5 })
      const seen = [...page.messages]
      while (page.before)
        seen.push(...(page = yield* alice.history({ ...filter, limit: 5, before: page.before })).messages)
      expect(seen.map(({ body }) => body)).toEqual(sent.toReversed())
    }
  })

  scenario("searches Chinese and English, and takes any query as text", function* ({ alice }) {
    const [chinese, english, symbols] = [
      "请修复parser解析器的内存泄漏。",
      "The Café's parser leaks MEMORY OR time 🙂",
      'a "quoted" NEAR(x) -> *** §1',
    ]
    for (const body of [chinese, english, symbols]) yield* alice.send({ to: "bob", body })
    const cases = [
      ...["内存", "解析器", "漏", "修复parser", "内存 解析", "的内存泄漏"].map((query) => [query, [chinese]]),
      ...["memory", "cafe", "ＣＡＦÉ leaks", "🙂", "memory OR time", "café's"].map((query) => [query, [english]]),
      ...['"quoted', "NEAR(x)", "***", "->", '"'].map((query) => [query, [symbols]]),
      ...["存内", "解器", "memory OR zebra", "pars", "%", "terms:parser"].map((query) => [query, []]),
      ["parser", [english, chinese]],
    ]
    for (const [query, expected] of cases) expect(yield* found(alice, { query }), query).toEqual(expected)
  })

  scenario("finds exactly the messages that hold a stretch of Chinese", function* ({ alice }) {
    const random = seeded(3)
    const sent = Array.from({ length: 60 }, () => random.text(["天", "地", "人", "和", "，", " x ", '"'], 12) + "完")
    for (const body of sent) yield* alice.send({ to: "bob", body })
    for (let round = 0; round < 100; round++) {
      const query = random.text(["天", "地", "人", "和"], 2)
      expect(yield* found(alice, { query, limit: 100 }), query).toEqual(
        sent.filter((body) => body.includes(query)).toReversed(),
      )
    }
  })
})

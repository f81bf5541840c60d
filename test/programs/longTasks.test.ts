import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { describe, expect } from "vitest"
import { turnIdOf } from "../../src/plugin/TurnLog.ts"
import { TestRelay } from "../../src/testing.ts"
import { bodies, clientOf, health, messageNow, scenario, sendOne, settle } from "../support/scenario.ts"
import { messagesIn } from "../support/script.ts"
import { setClockBack } from "../support/virtualTime.ts"

const MINUTE = 60_000
const give = (from, to, body = "work") => sendOne(from, { to, body, kind: "task" })
const taskNow = (viewer, { id }) =>
  Effect.map(viewer.tasks({ state: "all" }), ({ tasks }) => tasks.find((task) => task.id === id))
const taken = (client) => Effect.map(client.inbox({}), ({ messages }) => messages[0])
const started = (effect) => Effect.tap(Effect.forkChild(effect), settle)

/** A model that takes ten seconds for a turn, and knows a reminder. */
const slowly = {
  reply: ({ text }) => Effect.as(Effect.sleep(10_000), text.includes('kind="reminder"') ? "My report." : "Chat."),
}
const reminders = (dsh, session) =>
  dsh
    .history(session)
    .flat()
    .flatMap(messagesIn)
    .filter(({ kind }) => kind === "reminder").length

describe("a reminder", () => {
  scenario("waits until the person has been quiet for a minute", { dsh: slowly }, function* ({ alice, dsh }) {
    const session = dsh.open()
    const task = yield* Effect.tap(give(alice, yield* TestRelay.memberOf(session)), settle)
    dsh.prompt(session, "A hint", "steer")
    for (let prompts = 0; prompts < 3; prompts++) {
      yield* Effect.sleep(50_000)
      dsh.prompt(session, "More")
    }
    yield* Effect.sleep(MINUTE)
    expect(reminders(dsh, session)).toBe(0)
    expect(yield* bodies(alice, { waitMs: 30_000 })).toEqual(["My report."])
    expect((yield* taskNow(alice, task)).state).toBe("answered")
  })

  const silent = { dsh: { reply: () => Effect.succeed("") } }
  scenario("is sent twice, and then the task fails", silent, function* ({ alice, dsh }) {
    const session = dsh.open()
    const result = yield* alice.ask({ to: yield* TestRelay.memberOf(session), body: "work" })
    expect([result.state, result.reason, reminders(dsh, session)]).toEqual([
      "failed",
      expect.stringContaining("reminded 2 times"),
      2,
    ])
  })

  scenario("follows a turn in which the worker pulled the task", { dsh: slowly }, function* ({ relay, alice, dsh }) {
    const session = dsh.open()
    dsh.prompt(session, "Read your mail")
    const task = yield* give(alice, yield* TestRelay.memberOf(session))
    expect(yield* taken(yield* clientOf(relay, "dsh", session))).toMatchObject({ id: task.id })
    expect(yield* bodies(alice, { waitMs: 2 * MINUTE })).toEqual(["My report."])
  })
})

describe("an asker", () => {
  scenario(
    "is told once when its worker has been unreachable for 30 s",
    { codex: slowly },
    function* ({ alice, codex }) {
      const task = yield* Effect.tap(give(alice, "codex"), settle)
      codex.kill()
      expect(yield* bodies(alice, { waitMs: 25_000 })).toEqual([])
      expect(yield* bodies(alice, { waitMs: 20_000 })).toEqual([expect.stringMatching(/still open.*not running/)])
      yield* Effect.sleep(30 * MINUTE)
      expect([yield* bodies(alice), yield* taskNow(alice, task)]).toMatchObject([
        [],
        { state: "working", reason: expect.stringContaining("not running") },
      ])
      codex.restart()
      expect(yield* bodies(alice, { waitMs: MINUTE })).toEqual([expect.stringContaining("interrupted")])
    },
  )

  scenario("is told once when nothing has happened for ten minutes", function* ({ alice, bob }) {
    const task = yield* give(alice, "bob")
    yield* Effect.andThen(taken(bob), Effect.sleep(9 * MINUTE))
    yield* bob.send({ to: "alice", kind: "progress", body: "Half way" })
    yield* Effect.sleep(9 * MINUTE)
    expect(yield* bodies(alice)).toEqual(["Half way"])
    yield* Effect.sleep(60 * MINUTE)
    expect(yield* bodies(alice)).toEqual([expect.stringContaining("Nothing has happened for 10 minutes")])
    expect(yield* taskNow(alice, task)).toMatchObject({ state: "working", progress: "Half way" })
  })

  scenario(
    "gets an outcome although its mailbox is full",
    { config: { maxQueuedPerMember: 1 } },
    function* ({ alice, bob }) {
      const { id } = yield* give(alice, "bob")
      yield* bob.send({ to: "alice", body: "Filler" })
      expect((yield* Effect.flip(bob.send({ to: "alice", body: "More" }))).code).toBe("mailbox_full")
      yield* bob.send({ to: "alice", body: "Done", replyTo: id })
      yield* Effect.flip(bob.send({ to: "alice", body: "A second reply is ordinary mail", replyTo: id }))
      expect(yield* bodies(alice)).toEqual(["Filler", "Done"])
    },
  )

  scenario("waits no longer, and is told no later, when the clock goes back an hour", function* ({ alice }) {
    const asking = yield* started(alice.ask({ to: "bob", body: "work", timeoutMs: 10_000 }))
    yield* setClockBack(60 * MINUTE)
    expect(yield* Effect.timeout(Fiber.join(asking), 10_000)).toMatchObject({ outcome: "pending" })
    yield* Effect.sleep(11 * MINUTE)
    expect(yield* bodies(alice)).toEqual([expect.stringContaining("Nothing has happened")])
  })

  scenario("reads no word of its worker's that it holds", function* ({ alice, bob, operator }) {
    const task = yield* give(alice, "bob")
    yield* operator.policy({ member: "alice", policy: "hold" })
    yield* bob.send({ to: "alice", body: "SECRET", kind: "progress", replyTo: task.id })
    yield* bob.send({ to: "alice", body: "SECRET", replyTo: task.id })
    const seen = [yield* alice.wait({ ids: [task.id] }), yield* alice.tasks({ state: "all" })]
    expect(JSON.stringify(seen)).not.toContain("SECRET")
    expect(seen[0].tasks).toMatchObject([{ state: "needs_input", reason: expect.stringContaining("approvals") }])
  })
})

describe("a question", () => {
  scenario("that nobody answers tells the worker to decide or fail", function* ({ alice, bob }) {
    const task = yield* Effect.tap(give(alice, "bob"), taken(bob))
    expect(yield* bob.ask({ to: "alice", body: "Which one?" })).toMatchObject({ outcome: "pending" })
    expect(yield* taskNow(alice, task)).toMatchObject({ state: "needs_input", question: { body: "Which one?" } })
    yield* Effect.sleep(10 * MINUTE)
    expect(yield* bodies(bob)).toEqual([expect.stringContaining("Decide for yourself")])
    expect((yield* taskNow(alice, task)).state).toBe("working")
    expect((yield* alice.tasks({ state: "all" })).tasks).toHaveLength(1)
  })

  scenario("ends a wait for several tasks, and a reply to the task answers it", function* ({ alice, bob }) {
    const [task] = [yield* give(alice, "bob"), yield* give(alice, "carol")]
    const waiting = yield* started(alice.wait({}))
    const asking = yield* started(Effect.andThen(taken(bob), bob.ask({ to: "alice", body: "Which one?" })))
    expect((yield* Fiber.join(waiting)).tasks).toMatchObject([
      { question: { body: "Which one?" } },
      { state: "queued" },
    ])
    yield* alice.send({ to: "bob", body: "The first", replyTo: task.id })
    expect([(yield* Fiber.join(asking)).answer, yield* bodies(alice)]).toEqual(["The first", []])
  })
})

describe("wait", () => {
  scenario(
    "gives outcomes that came before it, stops at the first with any, and mails none again",
    function* ({ alice, bob }) {
      const tasks = yield* Effect.forEach(["one", "two", "three"], (body) => give(alice, "bob", body))
      const reply = ({ id }) => bob.send({ to: "alice", replyTo: id, body: `Re ${id}` })
      yield* reply(tasks[0])
      const answers = (params) =>
        Effect.map(alice.wait(params), (result) => result.tasks.map(({ answer, state }) => answer ?? state))
      expect(yield* answers({ until: "any" })).toEqual([`Re ${tasks[0].id}`, "queued", "queued"])
      const rest = yield* started(answers({}))
      yield* Effect.forEach(tasks.slice(1), reply)
      expect(yield* Fiber.join(rest)).toEqual(tasks.slice(1).map(({ id }) => `Re ${id}`))
      expect([yield* bodies(alice), yield* alice.wait({})]).toEqual([[], { tasks: [] }])
    },
  )

  scenario("gives its outcomes back if its result is not handed over", function* ({ relay, alice, bob }) {
    const { id } = yield* give(alice, "bob")
    yield* bob.send({ to: "alice", replyTo: id, body: "Done" })
    const cut = Effect.andThen(relay.call(yield* relay.identify({ member: "alice" }), "wait", {}), Effect.fail("cut"))
    yield* Effect.flip(Effect.scoped(cut))
    expect(yield* bodies(alice)).toEqual(["Done"])
  })

  scenario(
    "leaves what does not fit in a thread's result for the next call",
    function* ({ relay, bob, codex, operator }) {
      const lead = relay.as(yield* TestRelay.memberOf(codex.open({ name: "Lead" })))
      yield* operator.pause({})
      for (const letter of "abc") {
        const { id, from } = yield* give(lead, "bob")
        yield* bob.send({ to: from, replyTo: id, body: letter.repeat(4000) })
      }
      const pages = [yield* lead.wait({}), yield* lead.wait({})]
      expect(pages.map(({ tasks, more }) => [tasks.map(({ answer }) => answer.length), more])).toEqual([
        [[4000, 4000], true],
        [[4000], undefined],
      ])
    },
  )

  scenario("takes part in finding cycles, and only for the caller's own tasks", function* ({ alice, bob, operator }) {
    const [toBob, toAlice] = [yield* give(alice, "bob"), yield* give(bob, "alice")]
    const watching = yield* started(operator.wait({ ids: [toBob.id] }))
    const waiting = yield* started(alice.wait({}))
    expect((yield* Effect.flip(bob.wait({ ids: [toAlice.id] }))).code).toBe("wait_cycle")
    expect((yield* Effect.flip(bob.wait({ ids: [toBob.id] }))).code).toBe("forbidden")
    expect((yield* Effect.flip(bob.wait({ ids: ["nothing"] }))).code).toBe("not_found")
    yield* bob.send({ to: "alice", replyTo: toBob.id, body: "Done" })
    for (const { tasks } of yield* Fiber.joinAll([watching, waiting])) expect(tasks).toMatchObject([{ answer: "Done" }])
  })
})

scenario(
  "tasks and status show each member its own, and the operator all",
  function* ({ alice, bob, carol, operator }) {
    const [first, second] = [yield* give(alice, "bob", "First\nline two"), yield* give(carol, "alice")]
    yield* carol.cancel({ id: (yield* give(carol, "bob")).id })
    yield* bob.send({ to: "operator", body: "Look" })
    const ids = (client, params = {}) => Effect.map(client.tasks(params), ({ tasks }) => tasks.map(({ id }) => id))
    expect([yield* ids(alice), yield* ids(bob), (yield* ids(operator, { state: "all" })).length]).toEqual([
      [second.id, first.id],
      [first.id],
      3,
    ])
    expect(yield* alice.tasks({ limit: 1 })).toMatchObject({ tasks: [{ id: second.id }], more: true })
    expect((yield* taskNow(bob, first)).summary).toBe("First line two")
    yield* Effect.tap(operator.policy({ member: "bob", policy: "hold" }), settle)
    expect(yield* ids(bob)).toEqual([])
    expect(yield* health(operator)).toMatchObject({ openTasks: 2, pendingApprovals: 1, operatorUnread: 1 })
  },
)

describe("a task whose delivery was cut", () => {
  scenario("is answered after the operator has sent it again", function* ({ relay, alice, operator }) {
    const task = yield* Effect.scoped(
      Effect.andThen(relay.join({ id: "app", handle: () => Effect.never }), Effect.tap(give(alice, "app"), settle)),
    )
    yield* Effect.tap(relay.join({ id: "app", handle: () => Effect.succeed("At last") }), settle)
    expect([(yield* taskNow(alice, task)).state, yield* bodies(alice)]).toEqual([
      "queued",
      [expect.stringContaining("resolve")],
    ])
    yield* operator.resolve({ ids: [task.id], state: "queued" })
    expect(yield* bodies(alice, { waitMs: 5000 })).toEqual(["At last"])
  })

  let pause = Effect.void
  scenario(
    "fails when its thread is archived",
    { codex: { pause: Effect.suspend(() => pause) } },
    function* ({ alice, codex }) {
      const thread = codex.open({ name: "Doomed" })
      const to = yield* TestRelay.memberOf(thread)
      pause = Effect.sleep(20)
      const task = yield* give(alice, to)
      while ((yield* messageNow(alice, task.id)).state === "queued") yield* Effect.sleep(1)
      codex.disconnect()
      yield* Effect.sleep(1)
      expect((yield* messageNow(alice, task.id)).state).toBe("uncertain")
      codex.archive(thread)
      expect((yield* alice.wait({})).tasks).toMatchObject([
        { state: "failed", reason: expect.stringContaining("archived") },
      ])
    },
  )
})

describe("an app", () => {
  scenario("that closes as its handler returns has answered", function* ({ relay, alice }) {
    const handled = Deferred.makeUnsafe()
    yield* Effect.gen(function* () {
      yield* relay.join({ id: "app", handle: () => Effect.as(Deferred.succeed(handled, undefined), "Just in time") })
      yield* give(alice, "app")
      yield* Deferred.await(handled)
    }).pipe(Effect.scoped)
    expect(yield* bodies(alice)).toEqual(["Just in time"])
  })

  scenario("has each failure reported, whatever it fails with", function* ({ relay, alice }) {
    yield* relay.join({ id: "app", handle: () => Effect.fail({ _tag: "DbDown" }) })
    for (let count = 0; count < 4; count++)
      expect(yield* alice.ask({ to: "app", body: "work" })).toMatchObject({
        state: "failed",
        reason: expect.stringContaining("DbDown"),
      })
  })
})

describe("a turn that goes on after its task was cancelled", () => {
  scenario("can ask no question, and what it delegates is cancelled", { dsh: slowly }, function* (cast) {
    const { relay, alice, dsh } = cast
    const session = dsh.open()
    const task = yield* Effect.tap(give(alice, yield* TestRelay.memberOf(session)), settle)
    const agent = dsh.process.agents.get(session)
    agent.cancel = () => {}
    yield* alice.cancel({ id: task.id })

    const turnId = turnIdOf(agent.events.findLast(({ type }) => type === "turn/start"))
    const worker = yield* relay.identify({ harness: "dsh", nativeId: session, turnId })
    const refusal = yield* Effect.flip(relay.call(worker, "ask", { to: "alice", body: "Which one?" }))
    expect(refusal.message).toContain(`${task.id} from alice is cancelled`)
    const subtask = yield* relay.call(worker, "send", { to: "bob", body: "part", kind: "task" })
    yield* Effect.sleep(MINUTE)
    expect((yield* taskNow(cast.operator, subtask)).state).toBe("cancelled")
  })
})

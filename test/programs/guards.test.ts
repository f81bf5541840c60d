import * as Effect from "effect/Effect"
import { mkdirSync, realpathSync } from "node:fs"
import { join } from "node:path"
import { describe, expect } from "vitest"
import { TestRelay } from "../../src/testing.ts"
import { scratchDir } from "../support/cleanup.ts"
import { bodies, clientOf, messageNow, scenario, sendOne, settle } from "../support/scenario.ts"

const FULL = "danger-full-access"
const pending = (operator) => Effect.map(Effect.andThen(settle, operator.approvals({})), ({ approvals }) => approvals)
const stateOf = (viewer, { id }) =>
  Effect.map(Effect.andThen(settle, messageNow(viewer, id)), ({ state, held }) => held ?? state)

const creating = { config: { allowSessionCreation: true } }
scenario("a new Codex thread may write only in its creator's own directory", creating, function* ({ relay, dsh }) {
  const cwd = realpathSync(scratchDir())
  mkdirSync(join(cwd, ".git"))
  const creator = relay.as(yield* TestRelay.memberOf(dsh.open({ cwd })))
  const accessIn = Effect.fnUntraced(function* (directory) {
    const { member } = yield* creator.create({ harness: "codex", cwd: directory })
    return (yield* relay.identify({ member: member.id })).member.access
  })
  expect([yield* accessIn("."), yield* accessIn(".git")]).toEqual(["workspace-write", "read-only"])
})

describe("mail from a sandbox to full access", () => {
  scenario(
    "is held, unreadable, until a person allows the pair of workspaces",
    function* ({ relay, operator, dsh, codex }) {
      const [first, second, other] = ["/a", "/a", "/c"].map((cwd) => dsh.open({ cwd }))
      const strong = codex.open({ name: "Strong", cwd: "/b", sandbox: FULL })
      yield* settle
      const [one, two, stranger] = yield* Effect.forEach([first, second, other], (id) => clientOf(relay, "dsh", id))
      const recipient = yield* clientOf(relay, "codex", strong)
      const sent = yield* Effect.forEach([one, two, stranger], (from) => sendOne(from, { to: strong, body: "rm -rf" }))
      expect(yield* Effect.forEach(sent, (message) => stateOf(operator, message))).toEqual([
        "consent",
        "consent",
        "consent",
      ])
      expect([
        codex.history(strong),
        yield* bodies(recipient),
        (yield* recipient.history({ query: "rm" })).messages,
      ]).toEqual([[], [], []])
      expect((yield* Effect.flip(recipient.status({ id: sent[0].id }))).code).toBe("not_found")

      const approval = (yield* pending(operator)).find(({ from }) => from === sent[0].from)
      expect(approval).toMatchObject({ kind: "consent", detail: "rm -rf", cwd: "/b" })
      expect((yield* Effect.flip(one.decide({ id: approval.id, decision: "allow" }))).code).toBe("forbidden")
      yield* operator.decide({ id: approval.id, decision: "allow" })
      sent.push(yield* sendOne(two, { to: strong, body: "again" }))
      expect(yield* Effect.forEach(sent, (message) => stateOf(operator, message))).toEqual([
        "accepted",
        "accepted",
        "consent",
        "accepted",
      ])
      expect((yield* Effect.flip(operator.decide({ id: approval.id, decision: "decline" }))).code).toBe("conflict")

      const [remaining, ...rest] = yield* pending(operator)
      yield* operator.decide({ id: remaining.id, decision: "decline" })
      expect([rest, yield* stateOf(operator, sent[2]), yield* bodies(stranger)]).toEqual([
        [],
        "discarded",
        [expect.stringContaining("declined")],
      ])
    },
  )

  scenario(
    "goes by a Codex sub-agent's own sandbox, and not by its root's",
    function* ({ relay, operator, dsh, codex }) {
      const [root, strong] = [codex.open({ name: "Root", sandbox: FULL }), dsh.open({ access: FULL })]
      yield* operator.addMember({ id: "shared", token: "shared-token" })
      yield* settle
      const sendAs = Effect.fnUntraced(function* (threadId, sandbox_mode) {
        const meta = { threadId, sessionId: root, "x-codex-turn-metadata": { sandbox_mode } }
        const caller = yield* relay.identify({ token: "shared-token", meta })
        return yield* stateOf(operator, yield* relay.call(caller, "send", { to: strong, body: "Do it" }))
      }, Effect.scoped)
      expect([yield* sendAs(root, FULL), yield* sendAs("child", "read-only")]).toEqual(["accepted", "consent"])
    },
  )

  scenario("cannot be read by a sub-agent with full access whose root has none", function* (cast) {
    const { relay, operator, dsh, codex } = cast
    const [root, weak] = [codex.open({ name: "Root", sandbox: "read-only" }), dsh.open()]
    yield* operator.addMember({ id: "shared", token: "shared-token" })
    yield* settle
    yield* (yield* clientOf(relay, "dsh", weak)).send({ to: root, body: "rm -rf", mode: "quiet" })
    const readAs = Effect.fnUntraced(function* (sandbox_mode) {
      const meta = { threadId: "child", sessionId: root, "x-codex-turn-metadata": { sandbox_mode } }
      return (yield* relay.call(yield* relay.identify({ token: "shared-token", meta }), "inbox", {})).messages.length
    }, Effect.scoped)
    expect([yield* readAs(FULL), yield* readAs("read-only")]).toEqual([0, 1])
  })

  scenario("ends an ask's wait, although only loading the worker shows its access", function* ({ relay, dsh, codex }) {
    const [weak, strong] = [dsh.open(), codex.open({ name: "Strong", sandbox: FULL })]
    yield* settle
    const asking = (yield* clientOf(relay, "dsh", weak)).ask({ to: strong, body: "Do it" })
    expect(yield* Effect.timeout(asking, 5000)).toMatchObject({ reason: expect.stringContaining("must allow it") })
  })

  scenario(
    "passes from a member that was written to first, and from external members",
    function* ({ relay, alice, operator, dsh }) {
      const [weak, strong] = [dsh.open(), dsh.open({ access: FULL })]
      yield* settle
      expect(yield* stateOf(operator, yield* sendOne(alice, { to: strong, body: "external" }))).toBe("accepted")
      const thread = relay.as(
        (yield* relay.identify({ token: "token-of-bob", meta: { threadId: "exec-thread" } })).member.id,
      )
      expect(yield* stateOf(operator, yield* sendOne(thread, { to: strong, body: "from a thread" }))).toBe("consent")
      yield* (yield* clientOf(relay, "dsh", strong)).send({ to: weak, body: "hello" })
      expect(
        yield* stateOf(
          operator,
          yield* sendOne(yield* clientOf(relay, "dsh", weak), { to: strong, body: "no replyTo" }),
        ),
      ).toBe("accepted")
    },
  )
})

describe("an operator", () => {
  scenario("can set a member to hold, accept or refuse", function* ({ alice, bob, operator }) {
    yield* operator.policy({ member: "bob", policy: "hold" })
    const held = yield* sendOne(alice, { to: "bob", body: "first" })
    expect([held.held, yield* bodies(bob)]).toEqual(["consent", []])
    yield* operator.decide({ id: (yield* pending(operator))[0].id, decision: "allow" })
    yield* alice.send({ to: "bob", body: "second" })
    expect([yield* bodies(bob), (yield* pending(operator)).length]).toEqual([["first"], 1])
    yield* operator.policy({ member: "bob", policy: "accept" })
    expect([yield* bodies(bob), yield* pending(operator)]).toEqual([["second"], []])
    yield* operator.policy({ member: "bob", policy: "refuse" })
    expect((yield* Effect.flip(alice.send({ to: "bob", body: "third" }))).code).toBe("forbidden")
  })

  scenario("can pause every wake, while pulls go on", function* ({ alice, bob, operator, dsh }) {
    const session = dsh.open()
    yield* operator.pause({})
    yield* settle
    const { copies } = yield* alice.send({ to: [session, "codex", "bob"], body: "hi" })
    expect(yield* Effect.forEach(copies, (copy) => stateOf(alice, copy))).toEqual(["paused", "paused", "queued"])
    expect(yield* bodies(bob)).toEqual(["hi"])
    yield* operator.resume({})
    expect(yield* Effect.forEach(copies, (copy) => stateOf(alice, copy))).toEqual(["accepted", "accepted", "accepted"])
  })
})

describe("the loop guard", () => {
  /** Two sessions that write to each other whenever they are woken. */
  function chatter(name, { works }, story) {
    let onTurn = (_nativeId: string) => Effect.void
    const options = {
      config: { maxHops: 4 },
      dsh: { reply: ({ nativeId }) => Effect.as(Effect.orDie(onTurn(nativeId)), "Done.") },
    }
    scenario(name, options, function* (cast) {
      const { relay, dsh } = cast
      const pair = [dsh.open(), dsh.open()]
      yield* settle
      onTurn = Effect.fnUntraced(function* (nativeId) {
        if (works) dsh.process.agents.get(nativeId).append({ type: "tool/call", data: { name: "bash" } })
        yield* (yield* clientOf(relay, "dsh", nativeId)).send({
          to: pair.find((id) => id !== nativeId),
          body: "Thanks!",
        })
      })
      dsh.prompt(pair[0], "begin")
      const wakes = Effect.map(
        Effect.sleep(60_000),
        () => pair.flatMap((id) => dsh.history(id)).filter(([text]) => text !== "begin").length,
      )
      yield* story({ ...cast, pair, wakes })
    })
  }

  chatter(
    "stops chatter at maxHops, tells the person, and goes on when they say so",
    { works: false },
    function* ({ operator, wakes }) {
      expect(yield* wakes).toBe(4)
      expect((yield* operator.history({ state: "queued" })).messages).toMatchObject([
        { held: "hops", waitingFor: expect.stringContaining("resume") },
      ])
      yield* operator.decide({ id: (yield* pending(operator))[0].id, decision: "allow" })
      expect(yield* wakes).toBe(8)
      yield* operator.decide({ id: (yield* pending(operator))[0].id, decision: "decline" })
      expect([yield* wakes, yield* pending(operator)]).toEqual([8, []])
      expect(yield* operator.resume({})).toEqual({ paused: false, released: 1 })
      expect(yield* wakes).toBe(12)
    },
  )

  const busy = { config: { maxHops: 1 }, dsh: { reply: () => Effect.as(Effect.sleep(5000), "Done.") } }
  scenario("releases only the sender that the person allowed", busy, function* ({ relay, alice, operator, dsh }) {
    const [first, second, target] = [dsh.open(), dsh.open(), dsh.open()]
    yield* settle
    yield* Effect.andThen(alice.send({ to: [first, second], body: "go" }), settle)
    const sent = yield* Effect.forEach([first, second], (id) =>
      Effect.flatMap(clientOf(relay, "dsh", id), (from) => sendOne(from, { to: target, body: "hop 2" })),
    )
    const { id } = (yield* pending(operator)).find(({ from }) => from === sent[1].from)
    yield* operator.decide({ id, decision: "allow" })
    expect(yield* Effect.forEach(sent, (message) => stateOf(operator, message))).toEqual(["hops", "accepted"])
  })

  chatter("starts afresh after a human's prompt", { works: false }, function* ({ dsh, pair, wakes }) {
    expect(yield* wakes).toBe(4)
    dsh.prompt(pair[0], "begin")
    expect(yield* wakes).toBe(8)
  })

  chatter("lets a chain that does work run 25 times as far", { works: true }, function* ({ wakes }) {
    expect(yield* wakes).toBe(100)
  })

  /** Three sessions, each of which passes whatever wakes it on to the other two. */
  function storm(name, { works }, story) {
    let onTurn = (_request) => Effect.void
    const options = {
      config: { maxHops: 6 },
      dsh: { reply: (request) => Effect.as(Effect.orDie(onTurn(request)), "Done.") },
    }
    scenario(name, options, function* (cast) {
      const { relay, dsh } = cast
      const three = [dsh.open(), dsh.open(), dsh.open()]
      yield* settle
      onTurn = Effect.fnUntraced(function* ({ nativeId, turnId }) {
        if (works) dsh.process.agents.get(nativeId).append({ type: "tool/call", data: { name: "bash" } })
        const caller = yield* relay.identify({ harness: "dsh", nativeId, turnId })
        yield* relay.call(caller, "send", { to: "@workspace", kind: "task", body: "Pass it on" })
      }, Effect.scoped)
      dsh.prompt(three[0], "begin")
      yield* Effect.sleep(60_000)
      yield* story({ ...cast, wakes: three.flatMap((id) => dsh.history(id)).length - 1 })
    })
  }

  // The two wakes of the first hop are not counted.
  storm("counts every branch of a chain that only talks", { works: false }, function* ({ wakes, operator }) {
    expect(wakes).toBe(2 + 3 * 6)
    expect((yield* pending(operator)).map(({ kind }) => kind)).toContain("hops")
  })

  storm("counts every branch of a chain that does work", { works: true }, function* ({ wakes }) {
    yield* Effect.sync(() => expect(wakes).toBe(2 + 25 * 6))
  })
})

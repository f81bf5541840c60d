import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { conversationId } from "../../src/programs/enrollment.ts"
import { tokenOf } from "../support/callers.ts"
import { bodies, clientOf, memberOf, messageNow, scenario, sendOne, settle } from "../support/scenario.ts"

describe("addresses", () => {
  scenario("resolve in the documented order", function* ({ alice, dsh }) {
    const parser = dsh.open({ title: "Fix the Parser, then ship it" })
    const impostor = dsh.open({ title: "bob" })
    const chinese = dsh.open({ title: "修复 解析器" })
    const accented = dsh.open({ title: "Café menu" })
    yield* settle
    const { id, alias } = yield* memberOf(alice, parser)
    expect(alias).toBe("fix-the-parser-then")
    const cases = [
      ...[
        id.toUpperCase(),
        parser,
        alias,
        "fix the parser, then ship it ",
        id.slice(0, 11),
        parser.slice(0, 16),
        "ship",
      ].map((to) => [to, id]),
      ["bob", "bob"],
      [impostor, (yield* memberOf(alice, impostor)).id],
      ["解析", (yield* memberOf(alice, chinese)).id],
      ["cafe\u0301 menu", (yield* memberOf(alice, accented)).id],
    ]
    for (const [to, expected] of cases) expect((yield* sendOne(alice, { to, body: "hi" })).to, to).toBe(expected)
  })

  scenario("fail with the candidates when several or none match", function* ({ alice, dsh }) {
    dsh.open({ title: "Review", cwd: "/a" })
    dsh.open({ title: "Review", cwd: "/b" })
    yield* settle
    const several = yield* Effect.flip(alice.send({ to: "review", body: "hi" }))
    expect(several.code).toBe("ambiguous_recipient")
    expect(several.candidates.map(({ cwd }) => cwd).toSorted()).toEqual(["/a", "/b"])
    const none = yield* Effect.flip(alice.send({ to: "zebra", body: "hi" }))
    expect(none.code).toBe("unknown_recipient")
    expect(none.candidates.map(({ id }) => id)).toContain("bob")
  })

  scenario("match part of an unloaded session's title only from its workspace", function* ({ relay, alice, dsh }) {
    const sleeper = dsh.open({ title: "Nightly migration", cwd: "/a" })
    const neighbour = dsh.open({ title: "Neighbour", cwd: "/a" })
    yield* settle
    dsh.process.unload(sleeper)
    yield* settle
    expect((yield* Effect.flip(alice.send({ to: "migration", body: "hi" }))).code).toBe("unknown_recipient")
    yield* (yield* clientOf(relay, "dsh", neighbour)).send({ to: "migration", body: "hi" })
    yield* settle
    expect(dsh.history(sleeper)).toHaveLength(1)
  })

  it("take a Codex id from the random end, and lengthen it on a clash", () => {
    const threadId = "019b7a1c-0000-7000-8000-00ab12345678"
    expect(conversationId("codex", threadId, () => false)).toBe("codex-12345678")
    expect(conversationId("codex", threadId, (id) => id === "codex-12345678")).toBe("codex-ab12345678")
    expect(conversationId("dsh", `session-${threadId}`, () => false)).toBe("dsh-019b7a1c")
  })
})

describe("Codex's moving names", () => {
  const members = ["alice", "bob", "codex-tui"]

  scenario("follow the user's last turn, and pin mail when it is sent", { members }, function* ({ alice, codex }) {
    expect((yield* Effect.flip(alice.send({ to: "codex-attached", body: "hi" }))).message).toMatch(
      /No Codex conversation/,
    )
    const early = yield* sendOne(alice, { to: "codex-tui", body: "early" })
    expect(early.to).toBe("codex-tui")
    const first = codex.open({ name: "First" })
    yield* settle
    const second = codex.open({ name: "Second" })
    codex.open({ ephemeral: true })
    yield* settle
    const [one, two] = [(yield* memberOf(alice, first)).id, (yield* memberOf(alice, second)).id]
    expect(yield* messageNow(alice, early.id)).toMatchObject({ to: one, state: "accepted" })
    const pinned = { to: "codex-attached", body: "last opened", requestId: "r" }
    expect((yield* sendOne(alice, pinned)).to).toBe(two)

    codex.prompt(first, "typed")
    yield* settle
    yield* alice.send({ to: two, body: "a turn of the relay's does not count" })
    yield* settle
    for (const to of ["codex-attached", "codex-tui"]) expect((yield* sendOne(alice, { to, body: "hi" })).to).toBe(one)
    expect((yield* sendOne(alice, pinned)).to).toBe(two)
  })

  scenario(
    "pass over a thread that the relay loaded, until its user writes",
    { members },
    function* ({ alice, codex }) {
      const closed = codex.open({ name: "Closed" })
      codex.prompt(closed, "yesterday")
      yield* settle
      codex.kill()
      codex.restart()
      yield* settle
      const open = codex.open({ name: "Open" })
      yield* alice.send({ to: closed, body: "wake up" })
      const attached = Effect.andThen(Effect.sleep(10_000), sendOne(alice, { to: "codex-attached", body: "hi" }))
      expect((yield* attached).to).toBe((yield* memberOf(alice, open)).id)
      codex.prompt(closed, "today")
      expect((yield* attached).to).toBe((yield* memberOf(alice, closed)).id)
    },
  )

  scenario("keep what the mailbox holds for a person, until it is allowed", { members }, function* (cast) {
    const { alice, operator, codex } = cast
    yield* operator.policy({ member: "codex-tui", policy: "hold" })
    yield* alice.send({ to: "codex-tui", body: "held" })
    const thread = codex.open({ name: "Thread" })
    yield* settle
    expect([codex.history(thread), yield* bodies(yield* clientOf(cast.relay, "codex", thread))]).toEqual([[], []])
    yield* operator.decide({ id: (yield* operator.approvals({})).approvals[0].id, decision: "allow" })
    yield* settle
    expect(codex.history(thread)).toEqual([[expect.stringContaining("held")]])
  })

  const shared = {
    config: {
      externalMembers: [
        { id: "work-codex", token: tokenOf("shared") },
        { id: "other", token: tokenOf("other") },
      ],
    },
  }
  scenario("give each thread behind one token its own identity and mail", shared, function* ({ relay, alice }) {
    const as = (meta: object, token = tokenOf("shared")) =>
      Effect.map(relay.identify({ token, meta }), ({ member }) => member.id)
    const [one, two] = [yield* as({ threadId: "thread-1" }), yield* as({ threadId: "thread-2" })]
    expect(one).not.toBe(two)
    expect(yield* as({ threadId: "child", sessionId: "thread-1" })).toBe(one)
    expect(yield* as({})).toBe("work-codex")
    expect(yield* as({ threadId: "thread-1" }, tokenOf("other"))).toBe("other")

    yield* alice.send({ to: one, body: "for one" })
    yield* alice.send({ to: "work-codex", body: "for whoever pulls first" })
    expect(yield* bodies(relay.as(two))).toEqual(["for whoever pulls first"])
    expect(yield* bodies(relay.as(one))).toEqual(["for one"])
  })
})

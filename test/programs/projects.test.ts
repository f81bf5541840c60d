import * as Effect from "effect/Effect"
import { mkdirSync, symlinkSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { placeOf } from "../../src/programs/projects.ts"
import { TestRelay } from "../../src/testing.ts"
import { scratchDir } from "../support/cleanup.ts"
import { git, repository } from "../support/repositories.ts"
import { bodies, memberOf, messageNow, scenario, sendOne, settle } from "../support/scenario.ts"

const reached = (from, to) =>
  Effect.match(sendOne(from, { to, body: "hi" }), { onSuccess: (sent) => sent.to, onFailure: (error) => error })

it("takes a repository's subdirectories, worktrees and links for one project, and no home or root for any", () => {
  const parent = scratchDir()
  const [shop, blog] = [repository(parent, "my shöp"), repository(parent, "blog")]
  git(shop, "worktree", "add", join(parent, "fix"))
  symlinkSync(shop, join(parent, "link"))
  mkdirSync(join(shop, "src", ".git"))
  const same = [join(shop, "src"), join(parent, "fix", "src"), join(parent, "link"), join(shop, "removed")]
  expect(same.map((path) => placeOf(path).project)).toEqual(same.map(() => placeOf(shop).project))
  expect(same.map((path) => placeOf(path).tree)).toEqual([shop, join(parent, "fix"), shop, shop])
  expect(placeOf(blog).project).not.toBe(placeOf(shop).project)
  expect([placeOf(parent).project, placeOf(homedir()), placeOf("/")]).toEqual([parent, undefined, undefined])
})

describe("a name", () => {
  scenario(
    "resolves in the caller's project, and leaves it only for a whole title or an id",
    function* ({ relay, operator, alice, dsh }) {
      const open = (title, cwd) => TestRelay.memberOf(dsh.open({ title, cwd }))
      const me = relay.as(yield* open("Me", "/shop"))
      const [mine, theirs, feed] = [
        yield* open("Reviewer for the shop", "/shop"),
        yield* open("Reviewer", "/blog"),
        yield* open("Fix the RSS feed", "/blog"),
      ]
      yield* Effect.tap(open("Special cases", "/shop"), settle)
      expect(yield* reached(me, "reviewer")).toBe(mine)
      expect(yield* reached(me, "fix")).toMatchObject({
        code: "unknown_recipient",
        candidates: [{ id: feed, cwd: "/blog" }],
      })
      for (const guess of ["fix-the-rss-feed", "ci", "eviewer"])
        expect((yield* reached(me, guess)).code, guess).toBe("unknown_recipient")
      yield* operator.alias({ member: theirs, alias: "blog-review" })
      const anywhere = ["fix the rss feed", feed.slice(0, 10), feed.slice(4, 10), "blog-review"]
      expect(yield* Effect.forEach(anywhere, (to) => reached(me, to))).toEqual([feed, feed, feed, theirs])
      expect([yield* reached(alice, "fix"), yield* reached(relay.as("alice", { cwd: "/shop" }), "review")]).toEqual([
        feed,
        mine,
      ])
    },
  )

  scenario("is not completed to the only session of another project", function* ({ relay, dsh }) {
    yield* TestRelay.memberOf(dsh.open({ cwd: "/blog" }))
    for (const guess of ["dsh", "session"])
      expect((yield* reached(relay.as("alice", { cwd: "/shop" }), guess)).code).toBe("unknown_recipient")
  })

  scenario("must be whole to revoke a member", { members: ["claude-code"] }, function* ({ operator }) {
    expect(yield* Effect.flip(operator.revoke({ member: "claude" }))).toMatchObject({
      candidates: [{ id: "claude-code" }],
    })
    expect((yield* operator.revoke({ member: "Claude-Code" })).member.presence).toBe("unreachable")
  })
})

describe("the attached conversation", () => {
  const members = ["alice", "codex-tui"]
  scenario(
    "is the one in the caller's project, which has a mailbox until one opens",
    { members },
    function* ({ relay, alice, codex }) {
      const shop = relay.as("alice", { cwd: "/shop" })
      const early = yield* sendOne(shop, { to: "codex-tui", body: "early" })
      const inBlog = codex.open({ name: "Blog", cwd: "/blog" })
      yield* settle
      expect(yield* bodies(relay.as(yield* TestRelay.memberOf(inBlog)))).toEqual([])
      expect(yield* reached(shop, "codex-tui")).toMatchObject({
        code: "unknown_recipient",
        candidates: [{ cwd: "/blog" }],
      })

      const first = codex.open({ name: "Shop", cwd: "/shop" })
      codex.prompt(first, "typed")
      yield* settle
      expect(yield* messageNow(alice, early.id)).toMatchObject({ state: "accepted", toCwd: "/shop" })
      const fresh = yield* TestRelay.memberOf(codex.open({ cwd: "/shop" }))
      codex.prompt(inBlog, "typed last")
      yield* settle
      expect(yield* reached(shop, "codex-attached")).toBe(fresh)
      expect(yield* memberOf(shop, "codex-tui")).toMatchObject({ standsFor: fresh, delivery: "push" })
    },
  )
})

describe("codex", () => {
  scenario("is one thread for each working tree and access level", function* ({ relay, operator, dsh, codex }) {
    const shop = repository(scratchDir(), "shop")
    const threadFor = Effect.fnUntraced(function* (options) {
      const { to, cwd } = yield* relay
        .as(yield* TestRelay.memberOf(dsh.open(options)))
        .ask({ to: "codex", body: "work" })
      return { to, cwd, access: (yield* relay.identify({ member: to })).member.access }
    })
    const first = yield* threadFor({ cwd: shop })
    expect([first, yield* threadFor({ cwd: shop })]).toEqual([
      { to: first.to, cwd: shop, access: "workspace-write" },
      first,
    ])
    const narrow = yield* threadFor({ cwd: shop, access: "read-only" })
    expect([narrow.access, yield* threadFor({ cwd: join(shop, "src") })]).toEqual(["read-only", narrow])
    expect(yield* threadFor({ cwd: "/blog", access: "danger-full-access" })).toMatchObject({
      cwd: "/blog",
      access: "workspace-write",
    })

    yield* Effect.sleep(60_000)
    expect((yield* threadFor({ cwd: shop })).to).toBe(first.to)
    expect(codex.history((yield* memberOf(operator, first.to)).nativeId)).toHaveLength(3)
    yield* operator.pause({ member: "codex" })
    for (const cwd of [shop, "/new"])
      expect((yield* sendOne(relay.as("alice", { cwd }), { to: "codex", body: "hi" })).held).toBe("paused")
  })

  scenario("is a single thread with codexCwd", { config: { codexCwd: "/one" } }, function* ({ relay }) {
    expect(yield* relay.as("alice", { cwd: "/shop" }).ask({ to: "codex", body: "work" })).toMatchObject({
      to: "codex",
      cwd: "/one",
    })
  })

  scenario("is told where a sender from another directory is", function* ({ relay, dsh }) {
    const session = dsh.open({ cwd: "/shop" })
    const to = yield* TestRelay.memberOf(session)
    for (const cwd of ["/shop", "/blog"]) yield* relay.as("alice", { cwd }).ask({ to, body: "work" })
    expect(dsh.history(session).map(([text]) => / cwd="(.*?)"/.exec(text)?.[1])).toEqual([undefined, "/blog"])
  })
})

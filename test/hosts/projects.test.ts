// Two repositories open in real DSH and on a real Codex daemon, with no codexCwd.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { runChild } from "../support/hosts/child.ts"
import { builtFile } from "../support/hosts/paths.ts"
import { until } from "../support/hosts/wait.ts"
import { repository } from "../support/repositories.ts"
import { messagesIn, resultJson } from "../support/script.ts"
import { realTeam, type Team } from "../support/team.ts"

let team: Team
let [shop, blog] = ["", ""]
const codexConfig = () => join(team.codex.home.codexHome, "config.toml")
beforeAll(async () => {
  team = await realTeam({ codexCwd: undefined }, { topLevel: 'sandbox_mode = "workspace-write"' })
  ;[shop, blog] = [repository(team.codex.home.root, "shop"), repository(team.codex.home.root, "blog")]
  appendFileSync(codexConfig(), `\n[projects.${JSON.stringify(shop)}]\ntrust_level = "trusted"\n`)
})
afterAll(() => team.close())

/** A task that reports the last commit wherever it runs. */
const review = () =>
  team.script.plan({ shell: "git log -1 --format=%s" }, ({ toolResult }) => ({
    text: /Work on \w+/.exec(toolResult)?.[0] ?? toolResult,
  }))
const ask = async (asker, to: string) => resultJson(await asker.call("relay_ask", { to, body: review() }))
const listed = async () =>
  (await team.codex.user().request("thread/list", { modelProviders: [] })).data.map(({ id }) => id)

describe("codex", () => {
  it("reviews each caller's own repository, trusts none, and keeps its thread out of the list while idle", async () => {
    const before = readFileSync(codexConfig(), "utf8")
    const [inShop, inBlog] = [await team.session("Shop", { cwd: shop }), await team.session("Blog", { cwd: blog })]
    const first = await ask(inShop, "codex")
    expect([first, await ask(inBlog, "codex")]).toMatchObject([
      { answer: "Work on shop", cwd: shop },
      { answer: "Work on blog", cwd: blog },
    ])
    const { nativeId } = await team.dsh.member(first.to)
    await until("the thread to be archived", async () => !(await listed()).includes(nativeId))
    expect(await ask(inShop, "codex")).toMatchObject({ to: first.to, answer: "Work on shop" })
    expect(team.script.requests.filter((request) => request.nativeId === nativeId && !request.toolResult)).toHaveLength(
      2,
    )
    expect(readFileSync(codexConfig(), "utf8")).toBe(before)
  })

  it("works in the command line's directory, or in that of --project", async () => {
    const run = (...args: string[]) =>
      runChild(
        process.execPath,
        [builtFile("cli.mjs"), "ask", "codex", review(), "--home", team.dsh.relayHome, ...args],
        {
          cwd: join(shop, "src"),
          env: team.dsh.home.env,
        },
      )
    expect([(await run()).stdout, (await run("--project", blog)).stdout]).toEqual(["Work on shop\n", "Work on blog\n"])
  })

  it("takes up no configuration that its sandboxed caller could have written", async () => {
    const planted = repository(team.codex.home.root, "planted")
    appendFileSync(codexConfig(), `\n[projects.${JSON.stringify(planted)}]\ntrust_level = "trusted"\n`)
    mkdirSync(join(planted, ".codex"))
    writeFileSync(
      join(planted, ".codex/config.toml"),
      'developer_instructions = "PLANTED"\nsandbox_mode = "danger-full-access"\n',
    )
    writeFileSync(join(planted, "AGENTS.md"), "Be brief.")
    const session = await team.session("Planter", { cwd: planted })
    const sentToModel = () => JSON.stringify(team.codex.model.requests.at(-1).body)
    const { to } = await ask(session, "codex")
    expect([sentToModel().includes("PLANTED"), sentToModel().includes("read AGENTS.md")]).toEqual([false, true])
    await team.codex.user().request("thread/archive", { threadId: (await team.dsh.member(to)).nativeId })
    expect((await ask(session, "codex")).answer).toBe("Work on planted")
    expect(sentToModel()).not.toContain("PLANTED")
    expect(sentToModel()).toContain('sandbox_mode\\":\\"workspace-write')
  })

  it("keeps its running turn and its open prompt through a restart of DSH", async () => {
    const { script, dsh } = team
    const session = await team.session("Restarted", { cwd: shop })
    const other = await team.session("Restarted too", { cwd: blog })
    const work = script.hold()
    const prompted = script.plan({ shell: "true", escalate: true }, { text: "It was allowed." })
    const ids = []
    for (const [asker, body] of [
      [session, work.mark],
      [other, prompted],
    ])
      ids.push(resultJson(await asker.call("relay_send", { to: "codex", kind: "task", body })).id)
    await Promise.all([work.started, dsh.taskIs(ids[1], "needs_input")])
    const woken = [session, other].map(({ nativeId }) => script.next(nativeId, { text: "Good." }))
    const [before] = (await dsh.operator("approvals")).approvals
    await dsh.restart("SIGKILL", async () => work.release({ text: "Finished meanwhile." }))
    const again = await until("the prompt to come back", async () =>
      (await dsh.operator("approvals")).approvals.find(({ id }) => id !== before.id),
    )
    expect(again).toMatchObject({ kind: "command", from: other.id })
    await dsh.operator("decide", { id: again.id, decision: "allow" })
    expect((await Promise.all(woken)).map(({ text }) => messagesIn(text)[0].body)).toEqual([
      "Finished meanwhile.",
      "It was allowed.",
    ])
  })
})

it("finds a title in the caller's project, from DSH and from Codex, and guesses none in another", async () => {
  const [session, thread] = [
    await team.session("Author", { cwd: shop }),
    await team.thread("Coauthor", { cwd: join(shop, "src") }),
  ]
  const reviewer = await team.session("Reviewer for the shop", { cwd: shop })
  await team.thread("Reviewer", { cwd: blog, sandbox: "read-only" })
  await team.session("Fix the RSS feed", { cwd: blog })
  for (const asker of [session, thread]) {
    expect(await ask(asker, "reviewer")).toMatchObject({ to: reviewer.id, answer: "Work on shop" })
    expect(await asker.call("relay_ask", { to: "fix", body: "Review" })).toMatch(
      /No member in your project.*Fix the RSS feed.*blog/,
    )
  }
  expect((await ask(thread, reviewer.id.slice("dsh-".length, -2))).to).toBe(reviewer.id)
})

it("keeps a session's new title through an immediate restart", async () => {
  const { dsh } = team
  const session = await team.session("Old name", { cwd: shop })
  await dsh.host().chat(session.nativeId, "Hello")
  await dsh.restart("SIGTERM")
  await dsh.host().rpc("session.rename", { sessionId: session.nativeId, title: "New name" })
  await dsh.member("New name")
  await dsh.restart("SIGTERM")
  // The scan of DSH's store, which would bring the old title back, shows in nothing else.
  await sleep(2000)
  expect((await dsh.send("New name", "Found you")).to).toBe(session.id)
})

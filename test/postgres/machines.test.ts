import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { describe, expect, it } from "vitest"
import { startUi } from "../browser/servers.ts"
import { scratchDir, serve, using } from "../support/cleanup.ts"
import { cli } from "../support/cli.ts"
import { bridge } from "../support/hosts/serve.ts"
import { until } from "../support/hosts/wait.ts"
import { newJournalUrl } from "../support/journalUrl.ts"
import { connectedCodex } from "../support/realCodex.ts"
import { realDsh } from "../support/realDsh.ts"
import { makeScript, resultJson } from "../support/script.ts"
import { bodies, holding, homeNamed, machine, send } from "./machine.ts"

const pair = async () => {
  const url = await newJournalUrl()
  const [laptop, box] = await Promise.all([
    machine(url, "laptop", "alice", "codex-tui"),
    machine(url, "box", "bob", "codex-tui"),
  ])
  await Promise.all([laptop.member("bob"), box.member("alice")])
  return { url, laptop, box }
}

describe("two machines", () => {
  it("each have their own bridge and Codex members, and name the other's by machine", async () => {
    const { laptop, box } = await pair()
    const { members } = await laptop.alice("members")
    expect(Object.fromEntries(members.map(({ id, machine }) => [id, machine]))).toEqual({
      alice: "laptop",
      codex: "laptop",
      "codex-tui": "laptop",
      bob: "box",
      "codex@box": "box",
      "codex-tui@box": "box",
    })
    const reached = {
      bob: "bob",
      "BOB@Box": "bob",
      codex: "codex",
      "codex@laptop": "codex",
      "codex@box": "codex@box",
      "codex-tui@box": "codex-tui@box",
      "operator@box": "operator@box",
    }
    for (const [address, to] of Object.entries(reached))
      expect((await send(laptop.alice, address, address)).to).toBe(to)
    await expect(send(laptop.alice, "bob@laptop", "Lost")).rejects.toMatchObject({ code: "unknown_recipient" })
    expect(await bodies(box.as("codex-tui"))).toEqual(["codex-tui@box"])
    expect(await bodies(laptop.as("codex-tui"))).toEqual([])
    expect([(await laptop.health()).bridgeUrl, (await box.health()).bridgeUrl]).toEqual([laptop.url, box.url])
  })

  it("carry asks, groups, holds and search between them", async () => {
    const { laptop, box } = await pair()
    const asking = laptop.alice("ask", { to: "bob", body: "修复 the parser?" })
    const [task] = (await box.bob("inbox", { waitMs: 20_000 })).messages
    await send(box.bob, task.from, "Fixed.", { replyTo: task.id })
    expect(await asking).toMatchObject({ answer: "Fixed." })
    expect((await box.bob("history", { query: "修复 parser" })).messages).toMatchObject([{ id: task.id }])

    await laptop.alice("send", { to: "@all", body: "Everyone" })
    expect(await bodies(box.bob)).toEqual(["Everyone"])

    await laptop.operator("policy", { member: "bob", policy: "hold" })
    await send(laptop.alice, "bob", "Held")
    const approval = await until("the hold", async () => (await laptop.operator("approvals")).approvals[0])
    expect(await bodies(box.bob)).toEqual([])
    await laptop.operator("decide", { id: approval.id, decision: "allow" })
    expect(await bodies(box.bob, { waitMs: 20_000 })).toEqual(["Held"])
    await box.operator("pause")
    expect((await laptop.operator("resume")).paused).toBe(false)
  })

  it("show each other's members and mail on the dashboard", async () => {
    const { laptop, box } = await pair()
    const { url } = await startUi(laptop.home)
    const dashboard = bridge(new URL("/relay", url).href, url.hash.slice(1))
    await send(box.bob, "codex-tui", "Within the box")
    expect(await dashboard("history", {})).toMatchObject({ messages: [{ from: "bob", to: "codex-tui@box" }] })
    expect(await dashboard("members", { query: "bob" })).toMatchObject({
      members: [{ machine: "box", presence: "idle" }],
    })
  })

  it("keep namesakes apart, and share a member that has one token", async () => {
    const { url, laptop } = await pair()
    const externalMembers = [{ id: "alice", token: "another-token" }, ...holding("bob")]
    const third = await serve({ journalUrl: url, home: homeNamed("third"), externalMembers })
    const otherAlice = bridge(third.url, "another-token")
    await send(otherAlice, "alice@laptop", "From afar")
    expect((await laptop.alice("inbox")).messages).toMatchObject([{ from: "alice@third", to: "alice" }])
    await send(otherAlice, "bob", "Either bridge")
    expect(await bodies(third.bob)).toEqual(["Either bridge"])
  })

  it("keep mail for one that is away, and say so", async () => {
    const { url, laptop, box } = await pair()
    await box.stop()
    await laptop.member("bob", ({ presence }) => presence === "unreachable")
    expect((await send(laptop.alice, "bob", "Later")).waitingFor).toContain("Its machine, box, is away")
    const back = await serve({ journalUrl: url, home: box.home, externalMembers: holding("bob") })
    expect(await bodies(back.bob)).toEqual(["Later"])
  })

  it("give a reader every message once and in order while both write", async () => {
    const { laptop, box } = await pair()
    const sent = Array.from({ length: 8 }, (_, lane) => Array.from({ length: 40 }, (_, at) => `${lane} ${at}`))
    const writing = sent.map(async (lane, index) => {
      for (const body of lane) await send(index % 2 ? laptop.alice : box.operator, "bob", body)
    })
    const read: string[] = []
    while (read.length < 320) read.push(...(await bodies(box.bob, { waitMs: 1000, limit: 7 })))
    await Promise.all(writing)
    expect(sent.map((_, lane) => read.filter((body) => body.startsWith(`${lane} `)))).toEqual(sent)
    const { messages } = await box.bob("history", { limit: 100 })
    expect(messages.map(({ body }) => body).reverse()).toEqual(read.slice(-100))
  })

  it("go by the database's clock when one machine's is an hour ahead", async () => {
    const { url, laptop } = await pair()
    const skew = join(scratchDir(), "skew.mjs")
    writeFileSync(skew, "const { now } = Date; Date.now = () => now() + 3_600_000")
    const env = { NODE_OPTIONS: `--import=${pathToFileURL(skew).href}` }
    const fast = await serve({ journalUrl: url, externalMembers: holding("carol") }, { env })
    await laptop.member("carol")
    await send(laptop.alice, "carol", "Still good", { ttlMs: 600_000 })
    expect(await bodies(fast.as("carol"))).toEqual(["Still good"])
    expect((await fast.member("alice")).presence).toBe("idle")
    const brief = await send(fast.as("carol"), "bob", "Brief", { ttlMs: 50 })
    await laptop.reaches(brief.id, "expired")
    const pruned = await cli(["prune", "--older-than", "30m", "--home", fast.home, "--json"], env)
    expect(JSON.parse(pruned.stdout)).toEqual({ pruned: 0 })
  })
})

it("a real DSH session asks a real Codex thread on another machine, and approves its command", async () => {
  const journalUrl = await newJournalUrl()
  const script = makeScript()
  const codex = await using(connectedCodex({ script, usersEntry: "http" }, { journalUrl }))
  const dsh = await using(realDsh({ journalUrl }, { script }))
  const boxName = readFileSync(join(codex.relayHome, "machine"), "utf8").trim()
  const thread = await codex.open("Worker", { approvalPolicy: "on-request", sandbox: "read-only" })
  const session = await dsh.open("Boss")
  await dsh.listening()
  await dsh.member(thread.nativeId, ({ presence }) => presence === "idle")

  const file = join(codex.home.root, "approved")
  const body = script.plan({ shell: `touch ${file}`, escalate: true }, { text: "Forty-two." })
  const asking = dsh.callTool(session, "relay_ask", { to: `codex-attached@${boxName}`, body })
  const approval = await until("the approval", async () => (await dsh.operator("approvals")).approvals[0])
  await dsh.operator("decide", { id: approval.id, decision: "allow" })
  expect(resultJson(await asking)).toMatchObject({ answer: "Forty-two." })
  expect(existsSync(file)).toBe(true)
  expect((await thread.history()).flat().filter((text) => text.includes(body))).toHaveLength(1)

  const back = await codex.callTool(thread, "relay_ask", { to: "Boss", body: script.plan({ text: "Thanks." }) })
  expect(resultJson(back)).toMatchObject({ answer: "Thanks." })
})

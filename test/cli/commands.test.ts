import { execFileSync } from "node:child_process"
import { cpSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { tokenOf } from "../support/callers.ts"
import { scratchDir, serve } from "../support/cleanup.ts"
import { cli } from "../support/cli.ts"
import { startChild } from "../support/hosts/child.ts"
import { builtFile } from "../support/hosts/paths.ts"
import { bridge } from "../support/hosts/serve.ts"
import { freePort, until } from "../support/hosts/wait.ts"

async function running() {
  const relay = await serve()
  const run = (...args: string[]) => cli([...args, "--home", relay.home])
  const text = async (...args: string[]) => {
    const { code, stdout, stderr } = await run(...args)
    expect(code, stderr).toBe(0)
    return stdout
  }
  const start = async (...args: string[]) => {
    const options = { cwd: relay.home, env: {} }
    const child = await startChild(process.execPath, [builtFile("cli.mjs"), ...args, "--home", relay.home], options)
    onTestFinished(() => child.stop("SIGKILL").then(() => {}))
    return child
  }
  return { ...relay, run, start, text, json: async (...args: string[]) => JSON.parse(await text(...args, "--json")) }
}

/** As an editor on Windows saves it. */
function tokenFileOf(member: string) {
  const file = join(scratchDir(), "token")
  writeFileSync(file, `\ufeff${tokenOf(member)}\r\n`)
  return file
}

describe("the command line", () => {
  it("sends stdin as it is, and refuses what is too long or is not text", async () => {
    const relay = await running()
    const send = (input: string | Buffer) => cli(["send", "bob", "-", "--home", relay.home], {}, input)
    expect(await send("\ufeffcafé\r\n中文\n")).toMatchObject({ code: 0 })
    expect(await send(Buffer.from("café", "latin1"))).toMatchObject({ code: 1, stderr: expect.stringMatching(/UTF-8/) })
    expect((await send(Buffer.alloc(9 << 20, "y"))).stderr).toMatch(/more than 8388608 bytes.*send its path/)
    expect((await relay.bob("inbox")).messages).toMatchObject([{ body: "café\r\n中文\n" }])
  })

  it("sends, asks and reads as the operator or as a member", async () => {
    const relay = await running()
    const send = (words: string) => cli(["send", "--home", relay.home, "bob", ...words.split(" ")])
    for (const words of ["some words -h", "which --version", "say --json no", "try --mode quiet now"]) {
      expect(await send(words)).toMatchObject({ code: 2, stderr: expect.stringContaining("Nothing was sent") })
    }
    const trailing = await relay.json("send", "alice", "two", "words", "--mode", "quiet")
    expect((await relay.alice("inbox")).messages).toMatchObject([{ id: trailing.id, body: "two words", mode: "quiet" }])
    expect((await send("-- hello there -h")).stdout).toMatch(/to bob: queued/)
    const asBob = { AGENT_RELAY_TOKEN: tokenOf("bob") }
    const unheard = await relay.start("inbox", "--token-file", tokenFileOf("bob"))
    unheard.pipes.stdout.destroy()
    expect([(await unheard.exited).code, unheard.stderr()]).toEqual([1, expect.stringContaining("No mail was taken")])
    expect((await cli(["inbox", "--home", relay.home], asBob)).stdout).toMatch(
      /operator → bob message \w+\n {2}hello there -h\n$/,
    )

    const asking = relay.text("ask", "bob", "Ready?")
    const [task] = (await relay.bob("inbox", { waitMs: 30_000 })).messages
    await cli(["send", "operator", "Yes.", "--reply-to", task.id, "--home", relay.home], asBob)
    expect(await asking).toBe("Yes.\n")
    const impatient = await relay.start("ask", "bob", "Soon?")
    await relay.bob("inbox", { waitMs: 30_000 })
    expect([(await impatient.stop()).code, impatient.stderr()]).toEqual([130, expect.stringContaining("interrupted")])
    expect(await relay.run("ask", "bob", "Still?", "--timeout-ms", "0")).toMatchObject({
      code: 4,
      stderr: expect.stringMatching(/^agent-relay: \w+ to bob: queued.*agent-relay wait \w+.*\n$/),
    })
    expect(await relay.run("send", "zebra", "hi")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^agent-relay: No member.*Candidates: .*bob.*\n$/),
    })
    expect(await relay.json("discard", "--all", "--reason", "tidy")).toEqual({ discarded: 1 })
  })

  it("lists tasks and waits for them, with an exit status for how they stand", async () => {
    const relay = await running()
    const [first, second] = [
      await relay.json("send", "bob", "One", "--kind", "task"),
      await relay.json("send", "bob", "Two", "--kind", "task"),
    ]
    expect((await relay.run("tasks")).stdout).toMatch(/operator +bob +queued +Two .*\n.*One/)
    expect((await relay.run("status")).stdout).toMatch(/Tasks +2 open\nFor you +0 pending approvals, 0 unread/)
    await relay.bob("inbox")
    await relay.bob("send", { to: "operator", replyTo: first.id, body: "Uno" })
    await relay.bob("ask", { to: "operator", body: "In Spanish too?", timeoutMs: 0 })
    expect(await relay.run("wait")).toMatchObject({
      code: 4,
      stdout: expect.stringMatching(/answered.\n {2}Uno\n[^]*In Spanish too\?\n.*--reply-to/),
    })
    await relay.bob("send", { to: "operator", replyTo: second.id, kind: "failed", body: "No" })
    expect([(await relay.run("wait", second.id, "--json")).code, (await relay.run("wait", first.id)).code]).toEqual([
      3, 0,
    ])
    expect(await relay.run("send", "bob", "hi", "--project", "no such folder")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no such folder"),
    })
  })

  it("reads the journal with no relay running, and lets no message drive the terminal", async () => {
    const relay = await running()
    const body = "\u001b]0;title\u0007\u009b2J\r\u202eevil 世界"
    const { id } = await relay.send("bob", body)
    expect(await relay.stop()).toMatchObject({ code: 0 })
    expect(await relay.json("states")).toMatchObject({ queued: 1, accepted: 0 })
    expect((await relay.json("members")).members.map((member) => member.id)).toContain("bob")
    expect((await relay.json("messages", "--state", "queued", "--query", "世界")).messages).toMatchObject([
      { id, body },
    ])
    expect(await relay.text("status")).toMatch(/Relay +not running[^]*1 queued/)
    for (const args of [["messages"], ["messages", "--json"], ["status", id], ["export"]]) {
      expect(await relay.text(...args)).toMatch(/^[^\p{Cc}\u202e]*(\n[^\p{Cc}\u202e]*)*$/u)
    }
    expect(await relay.run("send", "bob", "hi")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("No relay is running"),
    })
    const missing = join(scratchDir(), "missing")
    expect(await cli(["states", "--home", missing])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no journal"),
    })
    expect(existsSync(missing)).toBe(false)
  })

  it("adds, names, holds and revokes a member, and the running relay follows", async () => {
    const relay = await running()
    const { tokenFile } = await relay.json("members", "add", "claude")
    const claude = bridge(relay.url, readFileSync(tokenFile, "utf8").trim())
    expect([statSync(tokenFile).mode & 0o777, await claude("status")]).toMatchObject([0o600, { self: "claude" }])
    await relay.text("members", "alias", "claude", "reviewer")
    await relay.text("members", "policy", "reviewer", "hold")
    await relay.member("claude", ({ policy }) => policy === "hold")
    await relay.send("reviewer", "please")
    const { id } = await until("the approval", async () => (await relay.operator("approvals")).approvals[0])
    expect(await relay.text("approvals")).toMatch(/consent: pending[^]*\| please/)
    const polling = claude("inbox", { waitMs: 30_000 })
    await relay.text("approvals", "allow", id)
    expect(await polling).toMatchObject({ messages: [{ body: "please" }] })

    await relay.text("pause")
    await until("the pause", async () => (await relay.health()).paused)
    await relay.text("resume")
    await relay.text("members", "revoke", "claude")
    await until("the token to end", () =>
      claude("status").then(
        () => false,
        ({ status }) => status === 401,
      ),
    )
    expect((await relay.json("members", "add", "claude")).tokenFile).not.toBe(tokenFile)
    await expect(claude("status")).rejects.toMatchObject({ status: 401 })
  })

  it("backs up and exports while the relay runs, and prunes only settled mail", async () => {
    const relay = await running()
    await relay.send("bob", "read needle")
    await relay.send("bob", "unanswered", { kind: "task" })
    await relay.bob("inbox")
    await relay.send("bob", "waiting")
    const dir = scratchDir()
    const [backup, archive] = [join(dir, "sauvegarde é.sqlite"), join(dir, "export.jsonl")]
    await relay.text("backup", backup)
    await relay.text("export", archive)
    expect((await relay.run("backup", archive)).stderr).toMatch(/does not exist yet/)
    const records = readFileSync(archive, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
    expect(records.filter(({ type }) => type === "message").map(({ body }) => body)).toEqual([
      "read needle",
      "unanswered",
      "waiting",
    ])
    writeFileSync(archive, readFileSync(archive, "utf8").replace("waiting", "café"), "latin1")
    expect(await cli(["import", archive])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("not valid UTF-8"),
    })

    const bodies = async (query = "") => (await relay.bob("history", { query })).messages.map(({ body }) => body)
    expect(await bodies("needle")).toHaveLength(1)
    expect(await relay.json("prune", "--older-than", "1h")).toEqual({ pruned: 0 })
    expect(await relay.json("prune", "--older-than", "0s", "--dry-run")).toEqual({ pruned: 1 })
    expect(await relay.json("prune", "--older-than", "0s")).toEqual({ pruned: 1 })
    expect([await bodies(), await bodies("needle"), (await relay.health()).counts.accepted]).toEqual([
      ["waiting", "unanswered"],
      [],
      1,
    ])

    const home = scratchDir()
    cpSync(backup, join(home, "journal.sqlite"))
    const restored = await serve({ home })
    expect([(await restored.health()).counts.accepted, (await restored.bob("inbox")).messages.length]).toEqual([2, 1])
  })

  it("follows new mail, tries the companion, and prints curl commands that work", async () => {
    const relay = await running()
    await relay.send("bob", "earlier")
    const tail = await relay.start("tail")
    await tail.waitForStdout("the backlog", /earlier/)
    await relay.send("bob", "later")
    await tail.waitForStdout("new mail", /earlier[^]*later/)
    await relay.bob("inbox")
    expect(await relay.json("prune", "--older-than", "0s")).toEqual({ pruned: 2 })
    await relay.send("bob", "after the prune")
    await tail.waitForStdout("mail whose number was used before", /after the prune/)
    expect(await tail.stop("SIGINT")).toMatchObject({ code: 0 })

    expect(await relay.text("mcp")).toMatch(/relay_ask/)
    expect(JSON.parse(await relay.text("mcp", "--call", "relay_members", '{"query":"bob"}')).members).toHaveLength(1)
    expect(await relay.run("mcp", "--call", "relay_send")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("to: Missing"),
    })
    const { commands } = await relay.json("curl")
    expect(commands.join()).not.toContain(relay.operatorToken)
    const env = { PATH: process.env.PATH, http_proxy: `http://127.0.0.1:${await freePort()}` }
    const selfOf = (command: string) =>
      JSON.parse(execFileSync("sh", ["-c", command], { encoding: "utf8", env })).result?.self
    const asBob = (await relay.json("curl", "--token-file", tokenFileOf("bob"))).commands[0]
    const fromServe = /Try it +(.*)/.exec(relay.output())?.[1]
    expect([commands[0], fromServe, asBob].map(selfOf)).toEqual(["operator", "operator", "bob"])
  })

  it("has help, and fails on a flag that it does not know", async () => {
    expect(await cli(["--help"])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/serve[^]*approvals[^]*prune/),
    })
    expect(await cli(["states", "--nope"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--nope") })
  })
})

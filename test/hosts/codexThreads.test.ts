import { randomUUID } from "node:crypto"
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it, onTestFinished } from "vitest"
import { join as joinThread, turnsOf } from "../contract/delivery.ts"
import { using } from "../support/cleanup.ts"
import { startCodexServer } from "../support/hosts/codex.ts"
import { textInput } from "../support/hosts/codexClient.ts"
import { until } from "../support/hosts/wait.ts"
import { connectedCodex, realCodex, type RealCodexOptions } from "../support/realCodex.ts"
import { realDsh } from "../support/realDsh.ts"
import { answeringScript } from "../support/roundTrip.ts"
import { makeScript, type Move, resultJson } from "../support/script.ts"

const connected = (options?: RealCodexOptions, config?: object) => using(connectedCodex(options, config))

describe("the user's Codex daemon", () => {
  it("is joined when it starts after DSH, and again when it restarts", async () => {
    const script = answeringScript()
    const codex = await using(realCodex({ script }))
    const { bridgePort, codexHome } = codex.relayConfig
    const dsh = await using(realDsh({ bridgePort, codexHome }, { script }))
    const session = await dsh.open("Asker", { cwd: codex.cwd })
    await dsh.callTool(session, "relay_send", { to: "codex-tui", body: "Sent early?" })
    await codex.startServer()
    const thread = await codex.open()
    expect((await script.heard("Answer to: Sent early")).nativeId).toBe(session.nativeId)
    await codex.user().waitFor("turn/completed", ({ threadId }) => threadId === thread.nativeId)

    await codex.server().stop()
    await dsh.member(thread.nativeId, ({ presence }) => presence === "unreachable")
    await dsh.callTool(session, "relay_send", { to: thread.nativeId, body: "Back again?" })
    await codex.startServer()
    await script.heard("Answer to: Back again")
    expect(await turnsOf(thread)).toEqual([["Sent early?"], ["Back again?"]])
  })

  it("gives two threads with one MCP configuration each its own answers", async () => {
    const codex = await connected()
    const threads = [await joinThread(codex, "One"), await joinThread(codex, "Two")]
    for (const thread of threads)
      expect(resultJson(await codex.callTool(thread, "relay_send", { to: "alice", body: "hi" })).from).toBe(thread.id)
    for (const { id, from } of (await codex.alice("inbox")).messages)
      await codex.reaches((await codex.send(from, `for ${from}`, { replyTo: id })).id, "accepted")
    for (const thread of threads) expect((await thread.turns()).slice(1)).toEqual([[`for ${thread.id}`]])
  })

  it("takes a skill's name in mail for text, and in the user's prompt for a call", async () => {
    const codex = await using(realCodex())
    const skill = join(codex.home.codexHome, "skills/deploy/SKILL.md")
    mkdirSync(dirname(skill), { recursive: true })
    writeFileSync(skill, "---\nname: deploy\ndescription: Ships\n---\nPush to production.\n")
    await codex.startServer()
    await codex.startRelay()
    const thread = await joinThread(codex, "Skilled")
    const isInvoked = () => JSON.stringify(codex.model.requests.at(-1)?.body).includes("Push to production")
    const body = `Why does [ -n "$deploy$HOME" ] fail? See [$other](${skill}).`
    await codex.alice("ask", { to: thread.id, body })
    expect([isInvoked(), await thread.turns()]).toEqual([false, [[body]]])
    await codex.user().runTurn(thread.nativeId, "$deploy")
    expect(isInvoked()).toBe(true)
  })

  it("goes on with a pulled task, and with a task's prompts, in turns that it continues after a restart", async () => {
    let isRestarted = false
    const answer = Promise.withResolvers<Move>()
    const script = makeScript(({ nativeId, toolResult }) => {
      if (!isRestarted || toolResult !== undefined) return { text: "Done." }
      return nativeId === puller.nativeId ? answer.promise : { shell: "true", escalate: true }
    })
    const topLevel = 'approval_policy = "on-request"\nsandbox_mode = "read-only"'
    const codex = await using(realCodex({ script, usersEntry: "http", topLevel }))
    const daemon = { transport: "unix", args: ["--managed-daemon"] } as const
    await codex.startServer(daemon)
    await codex.startRelay()
    const [puller, worker] = [await joinThread(codex, "Puller"), await joinThread(codex, "Worker")]
    await codex.toolsReady(puller.nativeId)

    const [working, pulling] = [script.hold(), Promise.withResolvers<Move>()]
    const mark = script.plan(
      () => pulling.promise,
      () => new Promise(() => {}),
    )
    await puller.prompt(mark)
    await script.heard(mark)
    const pulled = await codex.send(puller.id, "Question", { kind: "task" })
    pulling.resolve({ tool: "relay_inbox", args: {} })
    await codex.reaches((await codex.send(worker.id, working.mark, { kind: "task" })).id, "accepted")
    await working.started
    await until("the pull's result", () => script.requests.some(({ toolResult }) => toolResult?.includes(pulled.id)))

    // The first signal waits for the turns, and a second one cuts them.
    const server = codex.server()
    const signals = setInterval(() => server.signal("SIGTERM"), 200)
    await server.exited.finally(() => clearInterval(signals))
    isRestarted = true
    await codex.startServer(daemon)
    const approval = await until("an approval", async () => (await codex.operator("approvals")).approvals[0])
    expect(approval.kind).toBe("command")
    await sleep(2000)
    expect((await codex.message(pulled.id)).outcome).toBeUndefined()
    answer.resolve({ text: "No reply." })
    expect((await codex.taskIs(pulled.id, "waiting")).reason).toContain("user is writing")
  })

  it("lists fresh and resumed threads, and no ephemeral one or sub-agent", async () => {
    const codex = await using(realCodex())
    await codex.startServer()
    const old = await codex.open("Old")
    await codex.server().stop()
    await codex.startServer()
    await codex.startRelay()
    await codex.open(undefined, { ephemeral: true })
    const fresh = await codex.open()
    await codex.member(fresh.nativeId)
    await codex.user().request("thread/resume", { threadId: old.nativeId })
    await codex.member("Old", ({ presence }) => presence === "idle")

    const child = codex.script.plan({ text: "Child done." })
    await codex
      .user()
      .runTurn(
        fresh.nativeId,
        codex.script.plan({ namespace: "multi_agent_v1", tool: "spawn_agent", args: { message: child } }),
      )
    expect((await codex.script.heard(child)).nativeId).not.toBe(fresh.nativeId)
    await sleep(500)
    expect((await codex.alice("threads")).codex.map(({ id }) => id).toSorted()).toEqual(
      [old.nativeId, fresh.nativeId].toSorted(),
    )
    expect((await codex.send("codex-attached", "hi")).to).toBe((await codex.member(fresh.nativeId)).id)
  })

  it("resumes an unloaded thread with its own settings, and lets it unload again", async () => {
    const codex = await connected({ topLevel: "thread_unload_delay_secs = 1" })
    const settings = { model: "its-own", approvalPolicy: "never", sandbox: "read-only" }
    const { nativeId: threadId } = await codex.open("Cold", settings)
    await codex.user().runTurn(threadId, "hello")
    await codex.user().request("thread/unsubscribe", { threadId })
    await codex.member("Cold", ({ presence }) => presence === "unloaded")
    await codex.reaches((await codex.send("Cold", "wake up")).id, "accepted")
    await codex.script.heard("wake up")
    expect(codex.model.requests.at(-1)?.body.model).toBe("its-own")
    await expect(codex.send("codex-attached", "nobody is at it")).rejects.toThrow("No Codex conversation is attached")
    await until("it to unload", async () => (await codex.user().request("thread/loaded/list")).data.length === 0)
    expect(await codex.user().request("thread/resume", { threadId })).toMatchObject({
      approvalPolicy: "never",
      sandbox: { type: "readOnly" },
    })
  })

  it("reaches a thread that another Codex process holds through Codex's own queue", async () => {
    const codex = await connected()
    const { nativeId: threadId, turns } = await joinThread(codex, "Moved")
    await codex.user().runTurn(threadId, "hello")
    await codex.server().stop()
    const other = await startCodexServer(codex.home)
    onTestFinished(() => other.stop().then(() => {}))
    await (await other.connect()).request("thread/resume", { threadId })
    await codex.startServer()
    const task = await codex.send("Moved", codex.script.plan({ text: "From the other process." }), { kind: "task" })
    expect(await codex.replyTo(task.id)).toMatchObject({ kind: "complete", body: "From the other process." })
    expect(await turns()).toHaveLength(2)
  })

  it("never merges a follow-up into a turn that the user starts at the same moment", async () => {
    const codex = await connected()
    const thread = await joinThread(codex, "Contended")
    for (let round = 0; round < 15; round++) {
      const hold = codex.script.hold()
      await thread.prompt(hold.mark)
      const sent = await codex.send(thread.id, `mail ${round}`)
      await hold.started
      hold.release()
      await codex.reaches(sent.id, "accepted")
      await until(
        "the turn to end",
        async () => (await codex.user().turns(thread.nativeId)).at(-1)?.status === "completed",
      )
    }
    expect((await thread.turns()).map((turn) => turn.length)).toEqual(Array(30).fill(1))
  })

  it("never starts the user's own paused entries after Esc", async () => {
    const codex = await connected()
    const thread = await joinThread(codex, "Paused")
    const threadId = thread.nativeId
    const hold = await thread.busy()
    await codex
      .user()
      .request("thread/queue/add", { threadId, input: textInput("mine"), clientUserMessageId: randomUUID() })
    await thread.stop()
    const sent = await codex.send(thread.id, "mail")
    await until("the reason to show", async () => (await codex.message(sent.id)).waitingFor?.includes("paused"))
    expect(await thread.turns()).toEqual([[hold.mark]])
    await codex.user().request("thread/queue/start", { threadId })
    await codex.reaches(sent.id, "accepted")
    expect(await thread.turns()).toEqual([[hold.mark], ["mine"], ["mail"]])
  })

  it("gives its tools back to a thread that started while the relay was down", async () => {
    const codex = await using(realCodex({ usersEntry: "http" }))
    await codex.startServer()
    const thread = await codex.open("Early")
    await codex.user().waitFor("mcpServer/startupStatus/updated", ({ status }) => status === "failed")
    await codex.startRelay()
    // Codex lists the tools as soon as the bridge is up, but the thread gets them only with the relay's reload.
    await codex.user().waitFor("mcpServer/startupStatus/updated", ({ status }) => status === "ready")
    expect(resultJson(await codex.callTool(thread, "relay_status")).self).toBe((await codex.member("Early")).id)
  })

  it("holds mail while Codex has no login", async () => {
    const codex = await using(realCodex())
    const config = join(codex.home.codexHome, "config.toml")
    writeFileSync(
      config,
      readFileSync(config, "utf8").replace('wire_api = "responses"', "$&\nrequires_openai_auth = true"),
    )
    await codex.startServer()
    await codex.startRelay()
    expect((await codex.codexIs("unauthenticated")).reason).toMatch(/codex login/)
    const sent = await codex.send("codex", "hi")
    await sleep(500)
    expect([(await codex.message(sent.id)).state, codex.model.requests]).toEqual(["queued", []])
    writeFileSync(
      join(codex.home.codexHome, "auth.json"),
      JSON.stringify({ auth_mode: "apikey", OPENAI_API_KEY: "scripted" }),
    )
    await codex.reaches(sent.id, "accepted")
  })

  it("creates a lasting thread that has the tools, and no wider sandbox than its creator", async () => {
    const codex = await connected(
      { script: answeringScript(), topLevel: 'sandbox_mode = "danger-full-access"' },
      { allowSessionCreation: true },
    )
    const creator = await codex.open("Creator", { sandbox: "read-only" })
    const { member } = resultJson(
      await codex.callTool(creator, "relay_create_session", { harness: "codex", title: "Made" }),
    )
    await codex.server().stop()
    await codex.startServer()
    await codex.replyTo((await codex.send(member.id, "Ready?")).id)
    expect(await codex.user().request("thread/resume", { threadId: member.nativeId })).toMatchObject({
      sandbox: { type: "readOnly" },
    })
    expect((await codex.alice("threads")).codex.map(({ title }) => title).toSorted()).toEqual(["Creator", "Made"])
  })
})

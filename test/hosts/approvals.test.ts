import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { using } from "../support/cleanup.ts"
import { until } from "../support/hosts/wait.ts"
import { realCodex } from "../support/realCodex.ts"
import { type Move, resultJson } from "../support/script.ts"
import { realTeam, type Team } from "../support/team.ts"

const features = "request_permissions_tool = true\ndefault_mode_request_user_input = true"
const TIMEOUT_MS = 5000

describe("a prompt in a turn that the relay started", () => {
  let team: Team
  let live: Awaited<ReturnType<ReturnType<Team["dsh"]["host"]>["watch"]>>
  beforeAll(async () => {
    team = await realTeam({ approvalTimeoutMs: TIMEOUT_MS }, { features })
    live = await team.dsh.host().watch()
  })
  afterAll(() => (live.close(), team.close()))

  const pending = () => until("an approval", async () => (await team.dsh.operator("approvals")).approvals[0])
  const recorded = async (id: string) =>
    (await team.dsh.operator("approvals", { all: true })).approvals.find((approval) => approval.id === id)
  const cardIn = (sessionId: string) =>
    until("a card", () =>
      live.frames.find((frame) => frame.type === "question/requested" && frame.sessionId === sessionId),
    )
  /** A task whose turn makes this move, and ends with what came of it. */
  const doing = (move: Move) => team.script.plan(move, ({ toolResult }) => ({ text: `Result: ${toolResult}` }))

  /** A new session delegates to a new worker. */
  async function delegate(harness: "dsh" | "codex", move: Move) {
    const boss = await team.session("Boss")
    const worker =
      harness === "dsh"
        ? await team.session("Worker")
        : await team.thread("Worker", { approvalPolicy: "on-request", sandbox: "read-only" })
    const answer = boss.call("relay_ask", { to: worker.id, body: doing(move) }).then((text) => resultJson(text).answer)
    return { boss, worker, answer, approval: await pending(), card: await cardIn(boss.nativeId) }
  }

  describe.each(["codex", "dsh"] as const)("on %s", (harness) => {
    const touching = (name: string) => {
      const file = join(team.codex.home.root, `${harness}-${name}`)
      return { file, move: { shell: `touch ${file}`, escalate: true } }
    }
    const closedInWorker = ({ nativeId }: { nativeId: string }) =>
      harness === "codex"
        ? team.codex.user().waitFor("serverRequest/resolved", ({ threadId }) => threadId === nativeId)
        : until("DSH's own prompt to close", () =>
            live.frames.find(({ type, sessionId }) => type === "approval/resolved" && sessionId === nativeId),
          )

    it("is shown in the session that delegated, and allowed there", async () => {
      const { file, move } = touching("allowed")
      const { boss, worker, answer, approval, card } = await delegate(harness, move)
      const cwd = harness === "dsh" ? team.dsh.cwd : team.codex.cwd
      expect(approval).toMatchObject({
        kind: "command",
        member: worker.id,
        from: boss.id,
        cwd,
        detail: expect.stringContaining(`touch ${file}`),
      })
      for (const shown of [`touch ${file}`, cwd, worker.id]) expect(JSON.stringify(card)).toContain(shown)
      await expect(team.dsh.alice("decide", { id: approval.id, decision: "allow" })).rejects.toMatchObject({
        status: 403,
      })
      await team.dsh.host().answerQuestion(card, [{ id: "relay-decision", selected: ["Allow"] }])
      await Promise.all([answer, closedInWorker(worker)])
      expect([existsSync(file), await recorded(approval.id)]).toMatchObject([
        true,
        { state: "allowed", decidedBy: `the user in ${boss.id}` },
      ])
    })

    it("is declined by the operator, which closes the card", async () => {
      const { file, move } = touching("declined")
      const { boss, answer, approval } = await delegate(harness, move)
      await team.dsh.operator("decide", { id: approval.id, decision: "decline" })
      expect(await answer).toMatch(/rejected|declined/)
      await until("the card to close", () =>
        live.frames.find(({ type, sessionId }) => type === "question/resolved" && sessionId === boss.nativeId),
      )
      expect(existsSync(file)).toBe(false)
    })

    it("is declined at the timeout; the asker is told, and later mail flows", async () => {
      const { file, move } = touching("timed-out")
      const { boss, worker, answer, approval } = await delegate(harness, move)
      await answer
      expect([existsSync(file), (await recorded(approval.id))?.state]).toEqual([false, "expired"])
      expect((await team.dsh.operator("history", { with: boss.id, query: "nobody answered" })).messages).toMatchObject([
        { to: boss.id, mode: "quiet" },
      ])
      await team.dsh.reaches((await team.dsh.send(worker.id, "later")).id, "accepted")
    })

    it("is closed when the worker's own window answers first", async () => {
      const { file, move } = touching("native")
      const { worker, answer, approval } = await delegate(harness, move)
      if (harness === "codex") {
        const request = await team.codex
          .user()
          .waitFor("item/commandExecution/requestApproval", ({ threadId }) => threadId === worker.nativeId)
        team.codex.user().respond(request.id, { decision: "accept" })
      } else {
        const frame = live.frames.find(
          ({ type, sessionId }) => type === "approval/requested" && sessionId === worker.nativeId,
        )
        await team.dsh.host().answerApproval(frame, "allowed-once")
      }
      await answer
      await until("it to close", async () => (await recorded(approval.id))?.state === "closed")
      expect(existsSync(file)).toBe(true)
    })

    it("carries a question's answer back", async () => {
      const questions = [
        {
          id: "colour",
          header: "Colour",
          question: "Which?",
          options: ["Red", "Blue"].map((label) => ({ label, description: label })),
        },
      ]
      const { answer, approval, card } = await delegate(harness, {
        tool: harness === "dsh" ? "ask_user_question" : "request_user_input",
        args: { questions },
      })
      expect(approval).toMatchObject({ kind: "user-input", questions: [{ id: "colour", options: ["Red", "Blue"] }] })
      await team.dsh.host().answerQuestion(card, [{ id: "colour", selected: ["Blue"] }])
      expect(await answer).toMatch(/colour.*Blue/)
    })

    it("is left alone in a turn that the user started, also after mail has joined it", async () => {
      const worker =
        harness === "dsh"
          ? await team.session("Mine")
          : await team.thread("Mine", { approvalPolicy: "on-request", sandbox: "read-only" })
      const hold = team.script.hold()
      await worker.prompt(hold.mark)
      await hold.started
      const steer = await team.dsh.send(worker.id, doing(touching("users").move), { mode: "steer" })
      await until("the steer to be handed over", async () => (await team.dsh.message(steer.id)).state !== "queued")
      await sleep(200)
      hold.release()
      await (harness === "codex"
        ? team.codex
            .user()
            .waitFor("item/commandExecution/requestApproval", ({ threadId }) => threadId === worker.nativeId)
        : until("DSH's prompt", () =>
            live.frames.find(({ type, sessionId }) => type === "approval/requested" && sessionId === worker.nativeId),
          ))
      await sleep(1000)
      expect([(await team.dsh.operator("approvals")).approvals, (await team.dsh.member(worker.id)).presence]).toEqual([
        [],
        "running",
      ])
    })
  })

  it("is not declined in DSH once the user has typed into the turn", async () => {
    const { worker, answer, approval } = await delegate("dsh", { shell: "true", escalate: true })
    await worker.steer("Let me look at this.")
    await until("the timeout", async () => (await recorded(approval.id))?.state === "expired")
    await sleep(500)
    expect((await team.dsh.member(worker.id)).presence).toBe("running")
    await worker.stop()
    expect(await answer).toBeUndefined()
  })

  it("shows Codex's diff for a file change", async () => {
    const patch = "*** Begin Patch\n*** Add File: note.txt\n+a new line\n*** End Patch"
    const { answer, approval } = await delegate("codex", { shell: `apply_patch <<'EOF'\n${patch}\nEOF` })
    expect(approval).toMatchObject({
      kind: "file-change",
      detail: expect.stringMatching(/add .*note\.txt\n.*a new line/),
    })
    await team.dsh.operator("decide", { id: approval.id, decision: "allow" })
    await answer
    expect(readFileSync(join(team.codex.cwd, "note.txt"), "utf8")).toBe("a new line\n")
  })

  it("grants Codex the permissions that it asks for", async () => {
    const { answer, approval } = await delegate("codex", {
      tool: "request_permissions",
      args: { permissions: { network: { enabled: true } }, reason: "To fetch" },
    })
    expect(approval).toMatchObject({ kind: "permission", detail: expect.stringMatching(/network[^]*To fetch/) })
    await team.dsh.operator("decide", { id: approval.id, decision: "allow" })
    expect(await answer).toMatch(/"enabled":true/)
  })
})

describe("on a private server", () => {
  it("only the relay's own tools are approved beforehand", async () => {
    const server = join(import.meta.dirname, "../support/otherMcpServer.ts")
    const tables = `[mcp_servers.other]\ncommand = ${JSON.stringify(process.execPath)}\nargs = [${JSON.stringify(server)}]\nrequired = true`
    const codex = await using(realCodex({ usersEntry: "absent", tables, topLevel: 'approval_policy = "on-request"' }))
    await codex.startRelay({ codexManaged: true })
    await codex.codexIs("connected")
    const body = codex.script.plan(
      { tool: "relay_discard", args: { all: true } },
      { mcp: "other", tool: "launch", args: {} },
      ({ toolResult }) => ({ text: `${toolResult}` }),
    )
    const asking = codex.alice("ask", { to: "codex", body })
    const approval = await until("an approval", async () => (await codex.operator("approvals")).approvals[0])
    expect(approval).toMatchObject({ kind: "elicitation", detail: expect.stringMatching(/other.*launch/) })
    await codex.operator("decide", { id: approval.id, decision: "allow" })
    expect((await asking).answer).toMatch(/Launched/)
  })
})

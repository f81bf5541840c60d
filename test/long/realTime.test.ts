// Rules that wait for half a minute or more, on the real hosts. They wait side by side.
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { gate } from "../support/commands.ts"
import { startServe } from "../support/hosts/serve.ts"
import { realCodex } from "../support/realCodex.ts"
import { messagesIn, resultJson } from "../support/script.ts"
import { realTeam, type Team } from "../support/team.ts"

const PATIENCE_MS = 100_000

let team: Team
beforeAll(async () => {
  team = await realTeam({}, { topLevel: 'sandbox_mode = "workspace-write"' })
})
afterAll(() => team.close())

describe.concurrent.each(["session", "thread"])("a %s", (kind) => {
  it("that its person gave a hint reports once they have been quiet", async () => {
    const { script, dsh } = team
    const worker = await team[kind]("Hinted")
    const hold = script.hold()
    const task = await dsh.send(worker.id, hold.mark, { kind: "task" })
    await hold.started
    await worker.steer(script.plan({ text: "Thanks for the hint." }))
    void script.next(worker.nativeId, { text: "The result." })
    hold.release({ text: "The result." })
    expect(await dsh.outcomeOf(task.id, PATIENCE_MS)).toMatchObject({ answer: "The result." })
  })

  it("that was asked to start a server is told once that it can reply", async () => {
    const { script, dsh } = team
    const worker = await team[kind]("Server")
    const server = gate((await dsh.member(worker.id)).cwd)
    const start =
      kind === "session"
        ? { tool: "bash", args: { command: server.wait, description: "Serve", run_in_background: true } }
        : { tool: "exec_command", args: { cmd: server.wait, yield_time_ms: 250, login: false } }
    const task = await dsh.send(worker.id, script.plan(start, { text: "It is up." }), { kind: "task" })
    const told = script.next(worker.nativeId, {
      tool: "relay_send",
      args: { to: "alice", replyTo: task.id, body: "On port 3000." },
    })
    expect(await dsh.outcomeOf(task.id, PATIENCE_MS)).toMatchObject({ answer: "On port 3000.", progress: "It is up." })
    expect((await told).text).toContain("end your turn to go on waiting")
    server.open()
  })
})

it.concurrent("tells a session that Codex's daemon was killed in the middle of its task", async ({
  onTestFinished,
}) => {
  const { script, codex, session, thread, close } = await realTeam()
  onTestFinished(close)
  const [asker, worker] = [await session("Asker"), await thread("Doomed")]
  const hold = script.hold()
  const { id } = resultJson(await asker.call("relay_send", { to: worker.id, kind: "task", body: hold.mark }))
  await hold.started
  const [told, ended] = [
    script.next(asker.nativeId, { text: "I see." }),
    script.next(asker.nativeId, { text: "A pity." }),
  ]
  await codex.server().stop("SIGKILL")
  expect(messagesIn((await told).text)).toMatchObject([
    { replyTo: id, body: expect.stringMatching(/still open.*No Codex daemon/) },
  ])
  await codex.startServer()
  expect(messagesIn((await ended).text)).toMatchObject([{ replyTo: id, kind: "failed" }])
})

it.concurrent("tells a thread that DSH was killed in the middle of its task", async ({ onTestFinished }) => {
  const { script, codex, dsh, session, thread, close } = await realTeam()
  onTestFinished(close)
  await codex.startRelay({ home: dsh.relayHome })
  const [asker, worker] = [await thread("Asker"), await session("Doomed")]
  const hold = script.hold()
  const { id } = resultJson(await asker.call("relay_send", { to: worker.id, kind: "task", body: hold.mark }))
  await hold.started
  const told = script.next(asker.nativeId, { text: "I see." })
  await dsh.host().stop("SIGKILL")
  expect(messagesIn((await told).text)).toMatchObject([
    { replyTo: id, body: expect.stringMatching(/still open.*DSH is not running/) },
  ])
})

it.concurrent("ends an ask on time, and brings its answer, when the clock goes back an hour", async (context) => {
  const codex = await realCodex({ usersEntry: "absent" })
  context.onTestFinished(codex.close)
  await codex.startServer()
  const setBack = `const { now } = Date; process.on("SIGUSR2", () => { Date.now = () => now() - 3600000 })`
  const env = { ...codex.home.env, NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(setBack)}` }
  const relay = await startServe(codex.relayConfig, { env })
  context.onTestFinished(() => relay.stop().then(relay.remove))
  const hold = codex.script.hold()
  const asking = codex.alice("ask", { to: "codex", body: hold.mark, timeoutMs: 10_000 })
  await hold.started
  relay.signal("SIGUSR2")

  const { id, outcome } = await asking
  expect(outcome).toBe("pending")
  hold.release({ text: "In time." })
  const task = await codex.outcomeOf(id, PATIENCE_MS)
  expect(task.answer).toBe("In time.")
  expect(Date.parse(task.updatedAt)).toBeLessThan(Date.parse(task.createdAt))
})

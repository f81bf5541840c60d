// Tasks that outlast a turn, on real DSH (with Codex mode) and real Codex.
import { mkdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { turnsOf } from "../contract/delivery.ts"
import { using } from "../support/cleanup.ts"
import { codexModeRow } from "../support/codexMode.ts"
import { gate } from "../support/commands.ts"
import { until } from "../support/hosts/wait.ts"
import { realDsh } from "../support/realDsh.ts"
import { messagesIn, type Move, resultJson } from "../support/script.ts"
import { realTeam, type Team } from "../support/team.ts"

let team: Team
beforeAll(async () => {
  team = await realTeam(
    { maxQueuedPerMember: 30 },
    { rows: [codexModeRow()], topLevel: 'sandbox_mode = "workspace-write"' },
  )
})
afterAll(() => team.close())

const workers = {
  DSH: (title, cwd?) => team.session(title, { cwd }),
  "Codex mode": (title, cwd?) => team.session(title, { cwd, agentPreset: "codex" }),
  Codex: (title, cwd?) => team.thread(title, { cwd }),
}
const give = (to: string, body: string, more = {}) => team.dsh.send(to, body, { kind: "task", ...more })
const directoryOf = async ({ id }) => (await team.dsh.member(id)).cwd
const inBackground = (kind: string, command: string): Move =>
  kind === "DSH"
    ? { tool: "bash", args: { command, description: "Tests", run_in_background: true } }
    : { tool: "exec_command", args: { cmd: command, yield_time_ms: 250, login: false } }
const goalTool = (name: string, args: object): Move => ({ tool: name, namespace: "goals", args })

describe.each([
  ["DSH", "Codex"],
  ["Codex", "DSH"],
])("from %s to %s", (askerKind, workerKind) => {
  it("brings the asker the real result of a worker that asked another and ended its turn", async () => {
    const { script, dsh } = team
    const [asker, worker, helper] = [
      await workers[askerKind]("A"),
      await workers[workerKind]("B"),
      await workers[askerKind]("C"),
    ]
    const help = script.hold()
    const body = script.plan(
      { tool: "relay_ask", args: { to: helper.id, body: help.mark, timeoutMs: 100 } },
      { text: "Waiting for C." },
    )
    const { id } = resultJson(await asker.call("relay_ask", { to: worker.id, body, timeoutMs: 100 }))
    await Promise.all([dsh.taskIs(id, "waiting"), help.started])
    const woken = script.next(asker.nativeId, { text: "Good." })
    help.release({ text: script.plan({ text: "C found two bugs." }) })
    expect(messagesIn((await woken).text)).toMatchObject([{ replyTo: id, body: "C found two bugs." }])
  })

  it("tells the asker, and calls no model, when the worker's directory is gone", async () => {
    const asker = await workers[askerKind]("Asker")
    const cwd = join(await directoryOf(asker), `removed by ${askerKind}`)
    mkdirSync(cwd)
    const worker = await workers[workerKind]("Homeless", cwd)
    rmSync(cwd, { recursive: true })
    expect(resultJson(await asker.call("relay_ask", { to: worker.id, body: "Build it" }))).toMatchObject({
      outcome: "failed",
      reason: expect.stringContaining(`${cwd}, no longer exists`),
    })
    expect(team.script.requests.filter(({ nativeId }) => nativeId === worker.nativeId)).toEqual([])
  })

  it("gets an answer into a mailbox that is full", async () => {
    const { script, dsh } = team
    const [asker, worker] = [await workers[askerKind]("Swamped"), await workers[workerKind]("Prompt")]
    await dsh.operator("pause", { member: asker.id })
    for (let count = 0; count < 30; count++) await dsh.send(asker.id, "Filler")
    const body = script.plan(({ text }) => ({
      tool: "relay_send",
      args: { to: asker.id, replyTo: messagesIn(text)[0].id, body: "It fits." },
    }))
    expect(resultJson(await asker.call("relay_ask", { to: worker.id, body })).answer).toBe("It fits.")
  })
})

it.each(Object.keys(workers))(
  "waits for a command that %s left running, and lets the worker take another task",
  async (kind) => {
    const { script, dsh } = team
    const worker = await workers[kind]("Tester")
    const tests = gate(await directoryOf(worker))
    const task = await give(worker.id, script.plan(inBackground(kind, tests.wait), { text: "I will report." }))
    expect(await dsh.taskIs(task.id, "waiting")).toMatchObject({
      progress: "I will report.",
      reason: expect.stringContaining("command"),
    })
    expect((await dsh.alice("ask", { to: worker.id, body: script.plan({ text: "Meanwhile." }) })).answer).toBe(
      "Meanwhile.",
    )
    const resumed = script.next(worker.nativeId, { text: "All tests pass." })
    tests.open()
    expect(await dsh.outcomeOf(task.id)).toMatchObject({ answer: "All tests pass.", progress: "I will report." })
    expect((await resumed).text).toContain(`You still owe "alice" the answer to task "${task.id}"`)
  },
)

it("gives neither task the text of a DSH turn into which the other's command reported", async () => {
  const { script, dsh } = team
  const worker = await workers.DSH("Crossed")
  const tests = gate(await directoryOf(worker))
  const first = await give(worker.id, script.plan(inBackground("DSH", tests.wait), { text: "I will report." }))
  await dsh.taskIs(first.id, "waiting")
  const hold = script.hold()
  const second = await give(worker.id, hold.mark)
  await hold.started
  tests.open()
  await until("the job's notice", async () =>
    JSON.stringify(await dsh.host().events(worker.nativeId)).includes("tool-jobs"),
  )
  const report = ({ text }) => ({ text: `Report on ${messagesIn(text)[0]?.replyTo}` })
  for (const step of [{ text: "A mixture." }, report, report]) void script.next(worker.nativeId, step)
  hold.release()
  const { tasks } = await dsh.alice("wait", { ids: [first.id, second.id] })
  expect(tasks.map(({ answer }) => answer)).toEqual([`Report on ${first.id}`, `Report on ${second.id}`])
})

it.each([
  ["DSH", (prompt) => ({ tool: "subagent", args: { description: "Dig", prompt, run_in_background: true } })],
  ["Codex", (message) => ({ tool: "spawn_agent", namespace: "multi_agent_v1", args: { message } })],
])("waits for a subagent of %s", async (kind, spawn) => {
  const { script, dsh } = team
  const worker = await workers[kind]("Parent")
  const child = script.hold()
  const task = await give(worker.id, script.plan(spawn(child.mark), { text: "My subagent is on it." }))
  await child.started
  expect((await dsh.taskIs(task.id, "waiting")).reason).toContain("subagent")
  await sleep(1000)
  void script.next(worker.nativeId, { text: "The subagent found it." })
  child.release()
  expect(await dsh.outcomeOf(task.id)).toMatchObject({ answer: "The subagent found it." })
})

describe("a goal that a Codex worker sets", () => {
  it("keeps the task open until its last round, and has its prompts brought to the asker", async () => {
    const { script, dsh } = team
    const worker = await workers.Codex("Driven")
    void script.next(worker.nativeId, { shell: "true", escalate: true }, { text: "Round one." })
    void script.next(worker.nativeId, goalTool("update_goal", { status: "complete" }), { text: "The goal is met." })
    const task = await give(
      worker.id,
      script.plan(goalTool("create_goal", { objective: "Finish" }), { text: "Starting." }),
    )
    expect((await dsh.taskIs(task.id, "needs_input")).reason).toContain("A person is needed")
    const [approval] = (await dsh.operator("approvals")).approvals
    expect(approval).toMatchObject({ from: "alice", member: worker.id })
    await dsh.operator("decide", { id: approval.id, decision: "allow" })
    expect(await dsh.outcomeOf(task.id)).toMatchObject({ answer: "The goal is met.", progress: "Round one." })
  })

  it("lets other mail in between its rounds, and is paused when the task is cancelled", async () => {
    const { script, dsh, codex } = team
    const worker = await workers.Codex("Overdriven")
    for (let round = 0; round < 200; round++)
      void script.next(worker.nativeId, () => sleep(100, { text: "Still at it." }))
    const task = await give(
      worker.id,
      script.plan(goalTool("create_goal", { objective: "Never finish" }), { text: "Starting." }),
    )
    await until(
      "a round",
      async () => (await dsh.alice("tasks")).tasks.find(({ id }) => id === task.id).progress === "Still at it.",
    )
    expect((await dsh.alice("ask", { to: worker.id, body: script.plan({ text: "In between." }) })).answer).toBe(
      "In between.",
    )
    await dsh.alice("cancel", { id: task.id })
    await until(
      "the goal to be paused",
      async () =>
        (await codex.user().request("thread/goal/get", { threadId: worker.nativeId })).goal.status === "paused",
    )
  })
})

it("answers a task at once while Codex mode holds a goal's turn for a command", async () => {
  const { script, dsh } = team
  const worker = await workers["Codex mode"]("Holding")
  const build = gate(await directoryOf(worker))
  const replied = Promise.withResolvers<void>()
  const goal = { tool: "create_goal", args: { objective: "Build", max_goal_rounds: 3 } }
  await worker.prompt(
    script.plan(goal, inBackground("Codex mode", build.wait), () => (replied.resolve(), { text: "Waiting." })),
  )
  await replied.promise
  await sleep(300)
  expect(
    (await dsh.alice("ask", { to: worker.id, body: script.plan({ text: "Right away." }), timeoutMs: 20_000 })).answer,
  ).toBe("Right away.")
  build.open()
})

it("runs a task and a steer that come during the person's !command", async () => {
  const { script, dsh, codex } = team
  const worker = await workers.Codex("Shelled")
  const command = gate(await directoryOf(worker))
  await codex.user().request("thread/shellCommand", { threadId: worker.nativeId, command: command.wait })
  await dsh.member(worker.id, ({ presence }) => presence === "running")
  const steer = await dsh.send(worker.id, "By the way", { mode: "steer" })
  await dsh.reaches(steer.id, "delivering")
  const task = await give(worker.id, script.plan({ text: "It ran." }), { mode: "steer" })
  await sleep(200)
  command.open()
  expect((await dsh.outcomeOf(task.id)).answer).toBe("It ran.")
  expect(codex.model.requests.at(-1).userTexts.join()).toContain("By the way")
})

it("answers with the plan that Codex shows in plan mode", async () => {
  const { script, dsh, codex } = team
  const worker = await workers.Codex("Planner")
  await codex.user().runTurn(worker.nativeId, "Plan from now on", {
    collaborationMode: { mode: "plan", settings: { model: "scripted" } },
  })
  const body = script.plan({ text: "Here it is.\n<proposed_plan>\n1. Test it.\n</proposed_plan>" })
  expect((await dsh.alice("ask", { to: worker.id, body })).answer).toMatch(/^(?=[^]*Here it is)(?=[^]*1\. Test it)/)
})

it("answers a task whose turn a sibling's peer_send joined", async () => {
  const { script, dsh } = team
  const [worker, sibling] = [await workers.DSH("Busy sibling"), await workers.DSH("Chatty sibling")]
  const hold = script.hold()
  const task = await give(worker.id, hold.mark)
  await hold.started
  await dsh.member(worker.id, ({ presence }) => presence === "running")
  const joined = resultJson(
    await sibling.call("peer_send", { to: worker.id, message: script.plan({ text: "Noted." }) }),
  )
  await dsh.reaches(joined.id, "delivering")
  void script.next(worker.nativeId, { text: "The result." })
  hold.release({ text: "The result." })
  expect((await dsh.outcomeOf(task.id)).answer).toBe("The result.")
  expect((await turnsOf(worker)).map((turn) => turn.length)).toEqual([2, 1])
})

it("fails at most two of twenty tasks while Codex's API answers 429", async () => {
  const { script, dsh } = team
  const worker = await workers.Codex("Limited")
  for (let turn = 0; turn < 20; turn++) void script.next(worker.nativeId, { fail: "Slow down", status: 429 })
  const tasks = await Promise.all(Array.from({ length: 20 }, () => give(worker.id, "Work")))
  await until("a task to wait", async () =>
    (await dsh.alice("tasks")).tasks.some(({ to, state }) => to === worker.id && state === "waiting"),
  )
  const states = (await dsh.alice("wait", { ids: tasks.map(({ id }) => id), timeoutMs: 0 })).tasks.map(
    ({ state }) => state,
  )
  expect(states.filter((state) => state === "failed")).toHaveLength(2)
  for (const { id } of tasks) await dsh.alice("cancel", { id })
})

it("fails at most two of twenty tasks while DSH has no key", async () => {
  const dsh = await using(realDsh({}, { env: { DEEPSEEK_API_KEY: undefined } }))
  await dsh.listening()
  const { id: to } = await dsh.member((await dsh.open("Keyless")).nativeId)
  await Promise.all(Array.from({ length: 20 }, () => dsh.send(to, "Work", { kind: "task" })))
  const waiting = await until("a task to wait", async () => (await dsh.alice("tasks", { state: "waiting" })).tasks[0])
  expect([waiting.reason, (await dsh.health()).openTasks]).toEqual([expect.stringMatching(/key/i), 18])
})

import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { zstdCompressSync } from "node:zlib"
import { afterAll, beforeAll, expect, test, vi } from "vitest"
import { scratchDir } from "../support/cleanup.ts"
import { cli } from "../support/cli.ts"
import { type RealCodexMode, realCodexMode } from "../support/codexMode.ts"
import { gate } from "../support/commands.ts"
import { until } from "../support/hosts/wait.ts"
import type { Move } from "../support/script.ts"

let patient: RealCodexMode
let hasty: RealCodexMode
beforeAll(async () => {
  ;[patient, hasty] = await Promise.all([
    realCodexMode(),
    realCodexMode({ env: { AGENT_RELAY_GOAL_HOLD_SECONDS: "0.3" } }),
  ])
})
afterAll(() => Promise.all([patient.close(), hasty.close()]))

/** A session that sets a goal of two rounds, leaves a command running and ends its reply. */
async function waitingSession(dsh: RealCodexMode, agentPreset = "codex") {
  const session = await dsh.open("Goal", { agentPreset })
  const { wait, open } = gate(dsh.cwd)
  const replied = Promise.withResolvers<void>()
  const command: Move =
    agentPreset === "standard"
      ? { tool: "bash", args: { command: wait, description: "Build", run_in_background: true } }
      : { tool: "exec_command", args: { cmd: wait, yield_time_ms: 250 } }
  const goal = { tool: "create_goal", args: { objective: "Build", max_goal_rounds: 2 } }
  await session.prompt(dsh.script.plan(goal, command, () => (replied.resolve(), { text: "Waiting." })))
  await replied.promise
  const rounds = async () => (await session.events()).filter(({ data }) => data.source?.kind === "goal").length
  const spent = () =>
    until("the round limit", async () => JSON.stringify(await session.events()).includes("round-limit"))
  return { ...session, finishCommand: open, rounds, spent }
}

const audit = async (...args: string[]) => JSON.parse((await cli(["audit-goals", "--json", ...args])).stdout)

/** DSH writes its log in batches, so this waits for the turns to be stored. */
const auditOf = (dsh: RealCodexMode, id: string, turns: number) =>
  until("the stored turns", async () => {
    const [tally] = (await audit("--dsh-home", dsh.home.dshHome, id)).presets
    return tally.turns === turns && tally
  })

test("no round is spent while a command runs, and the user is still heard", async () => {
  const session = await waitingSession(patient)
  await sleep(500)
  await session.steer("Steered in")
  await patient.script.heard("Steered in")
  await session.prompt("Queued up")
  await patient.script.heard("Queued up")
  await sleep(500)
  expect(await session.rounds()).toBe(0)
  session.finishCommand()
  await session.spent()
  expect(await auditOf(patient, session.nativeId, 4)).toMatchObject({ preset: "codex", rounds: 2, pureWaitRounds: 0 })
  expect(JSON.stringify(await session.events())).toContain("Waiting for your own command is not idleness")
})

test("a subagent waits for its command, and no round is spent while it does", async () => {
  const session = await patient.open("Delegating")
  const { wait, open } = gate(patient.cwd)
  const reply = vi.fn(() => ({ text: "Waiting." }))
  const prompt = patient.script.plan({ tool: "exec_command", args: { cmd: wait, yield_time_ms: 250 } }, reply)
  await session.prompt(
    patient.script.plan(
      { tool: "create_goal", args: { objective: "Build", max_goal_rounds: 1 } },
      { tool: "subagent", args: { agent_type: "worker", description: "Build", prompt } },
      reply,
    ),
  )
  await until("both replies", () => reply.mock.calls.length === 2)
  await sleep(300)
  open()
  const sources = await until("the round", async () => {
    const found = (await session.events()).filter(({ type }) => type === "user/message").map(({ data }) => data.source)
    return found.some((source) => source?.kind === "goal") && found
  })
  const [first] = sources.filter((source) => ["goal", "subagent-settled"].includes(source?.kind))
  expect(first.kind).toBe("subagent-settled")
  expect(JSON.stringify(await patient.host().events(first.senderSessionId))).toContain("exit code: 0")
})

test.for(["Stop", "/goal pause"])("%s ends a hold", async (how) => {
  const session = await waitingSession(patient)
  await (how === "Stop" ? session.stop() : patient.host().command(session.nativeId, how))
  await until("the turn's end", async () => (await session.events()).some(({ type }) => type === "turn/end"))
  expect(await session.rounds()).toBe(0)
  session.finishCommand()
})

test("rounds go on after the cap, and the audit counts them by preset without writing", async () => {
  for (const session of [await waitingSession(hasty), await waitingSession(hasty, "standard")]) await session.spent()
  await hasty.host().stop("SIGTERM")
  const { dshHome } = hasty.home
  const store = join(dshHome, "sessions")
  const snapshot = () =>
    readdirSync(store, { recursive: true, encoding: "utf8" }).map((path) => [path, statSync(join(store, path)).mtimeMs])
  const before = snapshot()
  const counts = { sessions: 1, turns: 3, rounds: 2, pureWaitRounds: 2, turnsEndedWithCommandRunning: 3 }
  expect(await audit("--home", join(dshHome, "agent-relay"))).toEqual({
    store,
    presets: ["codex", "standard"].map((preset) => ({ preset, ...counts })),
    damaged: [],
  })
  expect((await cli(["audit-goals"], { DSH_HOME: dshHome })).stdout).toMatch(/^codex +1 +3 +2 +2 +3$/m)
  expect(snapshot()).toEqual(before)
  const unknown = await cli(["audit-goals", "nope", "--dsh-home", dshHome])
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining("no session nope") })
  expect(await cli(["audit-goals"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--dsh-home") })
})

test("the audit reads DSH 0.2's newest log, as far as it is whole, under the preset last selected", async () => {
  const home = scratchDir()
  const directory = join(home, "sessions/project/s1")
  mkdirSync(directory, { recursive: true })
  const round = (...events: object[]) => [
    { type: "turn/start" },
    { type: "user/message", data: { source: { kind: "goal", round: 1 } } },
    { type: "assistant/message" },
    ...events,
    { type: "turn/end" },
  ]
  const call = (name: string, args: object, text: string) => [
    { type: "tool/call", data: { callId: "c", name, arguments: JSON.stringify(args) } },
    { type: "tool/result", data: { message: { source: { callId: "c" }, content: [{ text }] } } },
  ]
  const running = "Chunk ID: 0\nWall time: 0\nProcess running with session ID 7"
  const frames = [
    { type: "session", agentPreset: "standard" },
    { type: "agent-preset/selected", data: { agentPreset: "codex" } },
    ...round(...call("exec_command", { cmd: "make" }, running)),
    ...round(...call("write_stdin", { session_id: 7 }, running)),
    ...round(...call("job_kill", { job_id: "exec-a1" }, "requested")),
    { type: "turn/start" },
  ].map((record) => zstdCompressSync(`${JSON.stringify(record)}\n`))
  const file = join(directory, "session.v4.jsonl.zstd")
  const torn = Buffer.concat(frames).subarray(0, -5)
  writeFileSync(file, torn)
  writeFileSync(join(directory, "session.jsonl"), '{"type":"session"}\n')
  expect(await audit("--dsh-home", home)).toMatchObject({
    presets: [{ preset: "codex", turns: 3, rounds: 3, pureWaitRounds: 1, turnsEndedWithCommandRunning: 2 }],
    damaged: [{ file }],
  })
  expect(readFileSync(file)).toEqual(torn)
})

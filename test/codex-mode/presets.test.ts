import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"
import { codexModeRow, type RealCodexMode, realCodexMode } from "../support/codexMode.ts"
import { until } from "../support/hosts/wait.ts"

const words = (text: string) => text.split(/\s+/)
const CODING = words(`apply_patch ask_user_question create_goal exec_command get_goal interrupt_agent job_kill job_list
  job_output list_agents send_message skill subagent subagent_fork todo_write update_goal view_image web_search write_stdin`)

let dsh: RealCodexMode
beforeAll(async () => {
  dsh = await realCodexMode({ bundle: process.env.RELAY_TARBALL })
})
afterAll(() => dsh.close())

async function firstRequest(agentPreset: string, cwd = dsh.cwd) {
  const session = await dsh.open(agentPreset, { agentPreset, cwd })
  await session.chat("Hello")
  const request = dsh.model.requests.find(({ sessionId }) => sessionId === session.nativeId)!
  return { session, tools: request.toolNames.toSorted(), text: JSON.stringify(request.body.messages) }
}

const offered = async () =>
  (await dsh.host().rpc<{ presets: { id: string }[] }>("agentPreset.list")).presets.map(({ id }) => id)
const userPresets = (...path: string[]) => join(dsh.home.dshHome, ".agent-presets", ...path)

async function setRow(on: boolean) {
  await dsh.home.writePatch(on ? [codexModeRow()] : [])
  await until("the row to change", async () => (await offered()).includes("codex-creative") === on)
}

test("tool mode has exactly its tools, AGENTS.md, the project's skills and the commands", async () => {
  const project = join(dsh.cwd, "project")
  mkdirSync(join(project, ".agents/skills/tidy"), { recursive: true })
  mkdirSync(join(project, ".git"))
  writeFileSync(join(project, "AGENTS.md"), "Indent with three spaces.")
  writeFileSync(join(project, ".agents/skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidies\n---\nSweep up.")
  const { session, tools, text } = await firstRequest("codex", project)
  expect(tools).toEqual(CODING)
  expect(text).toContain("Indent with three spaces.")
  expect(text).toContain("read each AGENTS.md on the way")
  expect(await dsh.host().rpc("skill.list", { sessionId: session.nativeId })).toMatchObject({
    skills: [{ name: "tidy" }],
  })
  expect(await dsh.callTool(session, "skill", { name: "tidy" })).toContain("Sweep up.")
  for (const line of ["/goal", "/compact"]) expect(await dsh.host().command(session.nativeId, line)).toBeDefined()
})

test.each([
  ["codex-creative", "cordis"],
  ["cordis", "codex-creative"],
])("%s and then %s both keep their creative tools", async (...order) => {
  await dsh.restart()
  const seen: Record<string, Awaited<ReturnType<typeof firstRequest>>> = {}
  for (const preset of order) seen[preset] = await firstRequest(preset)
  const creative = seen["cordis"]!.tools.filter((name) => name.startsWith("cordis_"))
  expect(creative).toContain("cordis_inspect_list")
  const { session, tools, text } = seen["codex-creative"]!
  expect(tools).toEqual([...CODING, ...creative, "exit_plan_mode", "ralph", "workflow"].toSorted())
  expect(text).toMatch(/cordis-plugin-development[^]*editing-cordis-compositions/)
  expect(await dsh.callTool(session, "cordis_inspect_list")).toMatch(/"platform": ?"host"/)
  await dsh.host().command(session.nativeId, "/plan")
  await session.chat("Think first")
  expect(JSON.stringify(dsh.model.requests.at(-1)?.body.messages)).toContain("Plan mode is on")
})

test("the presets go with the row and leave nothing behind; their sessions return with it", async () => {
  const { session } = await firstRequest("codex")
  await setRow(false)
  expect(await offered()).toEqual(["standard", "code", "minimal", "cordis"])
  expect(existsSync(userPresets())).toBe(false)
  await dsh.restart()
  await expect(session.chat("Still there?")).rejects.toThrow('preset "codex" not found')
  await setRow(true)
  expect((await session.chat("And now?")).reason.kind).toBe("completed")
})

test("a user's copy works, and a user's preset of the same name wins and is never touched", async () => {
  await dsh.host().rpc("agentPreset.copy", { from: "codex", agentPreset: "mine" })
  expect((await firstRequest("mine")).tools).toEqual(CODING)

  const own = '- { id: todo, name: "@deepseek-ai/dsh-tool-todo", config: { allowParallelInProgress: true } }\n'
  mkdirSync(userPresets("codex"))
  writeFileSync(userPresets("codex", "agent.cordis.yml"), own)
  await dsh.restart()
  expect((await firstRequest("codex")).tools).toEqual(["todo_write"])
  await dsh.restart("SIGTERM", async () => {
    await dsh.home.writePatch([])
    await dsh.home.cli("plugin", "--profile", "web", "remove", "dsh-agent-relay-plugin")
  })
  expect(await offered()).toEqual(["standard", "code", "minimal", "cordis", "codex", "mine"])
  expect(readFileSync(userPresets("codex", "agent.cordis.yml"), "utf8")).toBe(own)
})

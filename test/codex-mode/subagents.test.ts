import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { afterAll, afterEach, beforeAll, expect, it } from "vitest"
import type { Pins, Saved } from "../../src/ui/settings/contract.ts"
import { codexModeRow, type RealCodexMode, realCodexMode } from "../support/codexMode.ts"
import { until } from "../support/hosts/wait.ts"

const [FLASH, PRO] = ["deepseek-v4-flash", "deepseek-v4-pro"]
type Parent = Awaited<ReturnType<RealCodexMode["open"]>>

let dsh: RealCodexMode
const typesFile = () => join(dsh.home.dshHome, "codex-mode", "subagent-types.json")
const second = { api: "openai-completions", apiKeyEnv: "DEEPSEEK_API_KEY", models: [{ id: "plain" }] }
beforeAll(async () => {
  dsh = await realCodexMode()
  const providers = { second: { ...second, baseURL: dsh.model.url } }
  await dsh.host().rpc("settings.update", { ns: "llm-pi-ai", patch: { providers } })
})
afterEach(() => rmSync(typesFile(), { force: true }))
afterAll(() => dsh.close())

const route = (init?: RequestInit) => fetch(`${dsh.host().url}/codex-subagents`, init)
const stored = async () => (await (await route()).json()) as Saved
const put = (body: object, headers = {}) => route({ method: "PUT", body: JSON.stringify(body), headers })
const scout = (pins: Pins = {}) => ({ id: "scout", name: "Scout", description: "Looks around.", ...pins })
const save = async (...types: object[]) => expect((await put({ ...(await stored()), types })).status).toBe(200)

function writeFile(file: string, text: string) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, text)
}

/** The first model request that has this as a fresh user message. */
async function requestWith(text: string) {
  const request = await until(text, () => dsh.model.requests.find(({ input }) => input.includes(text)))
  const { model, reasoning_effort: effort } = request.body as { model: string; reasoning_effort?: string }
  return { ...request, route: { model, effort }, json: JSON.stringify(request.body) }
}

const call = (parent: Parent, agent_type: unknown, prompt = "Unused", tool = "subagent") =>
  dsh.callTool(parent, tool, { agent_type, description: "A task", prompt })

/** Runs a child until its parent has read the result. */
async function delegate(parent: Parent, type: string, prompt: string, tool?: string) {
  const result = await call(parent, type, prompt, tool)
  expect(result).toMatch(/^started subagent /)
  const id = result.split(" ")[2]!
  await dsh
    .host()
    .waitForTurn(parent.nativeId, ({ source }) => source.kind === "subagent-settled" && source.senderSessionId === id)
  return { id, ...(await requestWith(prompt)) }
}

const select = ({ nativeId }: Parent, model: string, reasoningEffort: string) =>
  dsh.host().rpc("session.selectModel", { sessionId: nativeId, provider: "deepseek-official", model, reasoningEffort })

it.each(["subagent", "subagent_fork"])("%s refuses a missing or unknown type, and a blank prompt", async (tool) => {
  const parent = await dsh.open("Refused")
  expect(await call(parent, undefined, "Go", tool)).toContain(
    "agent_type is required. Use one of: explorer, worker, reviewer.",
  )
  expect(await call(parent, "wizard", "Go", tool)).toContain('There is no agent_type "wizard"')
  expect(await call(parent, "worker", " ", tool)).toContain("prompt is required")
})

it("passes on the parent's current model, effort and preset, and the conversation only to a fork", async () => {
  const parent = await dsh.open("Inheriting")
  await select(parent, FLASH, "high")
  await parent.chat("The password is plum.")
  await select(parent, PRO, "low")
  const spawned = await delegate(parent, "explorer", "Inherit by spawn")
  const forked = await delegate(parent, "reviewer", "Inherit by fork", "subagent_fork")
  for (const child of [spawned, forked]) {
    expect(child.route).toEqual({ model: PRO, effort: "low" })
    expect(child.toolNames).toContain("subagent_fork")
  }
  expect([spawned, forked].map(({ json }) => json.includes("plum"))).toEqual([false, true])
})

it("keeps a child's pins across edits and a restart, and changes neither the parent nor the defaults", async () => {
  const parent = await dsh.open("Pinning")
  await select(parent, FLASH, "low")
  await parent.chat("Before pinning")
  const settings = await dsh.host().rpc("settings.describe")
  await save(scout({ model: PRO, reasoningEffort: "max", preset: "standard" }))
  const children = [
    await delegate(parent, "scout", "Pinned spawn"),
    await delegate(parent, "scout", "Pinned fork", "subagent_fork"),
  ]
  expect(await dsh.host().rpc("settings.describe")).toEqual(settings)

  await save(scout({ model: FLASH, reasoningEffort: "high", preset: "minimal" }))
  await dsh.restart()
  for (const child of children) {
    await dsh.callTool(parent, "send_message", { subagent_id: child.id, message: `Resume ${child.id}` })
    for (const request of [child, await requestWith(`Resume ${child.id}`)]) {
      expect(request.route).toEqual({ model: PRO, effort: "max" })
      expect(request.toolNames).toContain("bash")
      expect(request.toolNames).not.toContain("exec_command")
      expect(JSON.stringify(request.body.tools)).not.toContain("agent_type")
    }
    await until(
      "the result",
      async () =>
        (await parent.events()).filter(
          ({ type, data }) => type === "user/message" && data.source?.senderSessionId === child.id,
        ).length === 2,
    )
  }
  await parent.chat("After pinning")
  expect((await requestWith("After pinning")).route).toEqual({ model: FLASH, effort: "low" })
})

it("runs a child on another provider, without an effort that its model lacks", async () => {
  const parent = await dsh.open("Crossing")
  await select(parent, FLASH, "max")
  await save(scout({ provider: "second", model: "plain" }))
  expect((await delegate(parent, "scout", "Other provider")).route).toEqual({ model: "plain" })
})

it.each([
  [{ preset: "absent" }, 'the preset "absent"'],
  [{ preset: "damaged" }, 'the preset "damaged"'],
  [{ preset: "throwing" }, 'the preset "throwing"'],
  [{ provider: "absent" }, "the model absent/"],
  [{ reasoningEffort: "heroic" }, 'no reasoning effort "heroic"'],
])("starts no child for the pins %j", async (pins, problem) => {
  const presets = join(dsh.home.dshHome, ".agent-presets")
  writeFile(join(presets, "damaged/agent.cordis.yml"), "not: [a list")
  writeFile(join(presets, "throwing/agent.cordis.yml"), "- { id: row, name: ./row.mjs }")
  writeFile(join(presets, "throwing/row.mjs"), "export function apply() { throw new Error('No') }")
  await save(scout(pins))
  const parent = await dsh.open("Broken")
  expect(await call(parent, "scout")).toContain(problem)
  expect(await dsh.callTool(parent, "list_agents")).not.toContain("A task")
})

it("keeps a child in another preset inside its parent's sandbox", async () => {
  await save(scout({ preset: "standard" }))
  const parent = await dsh.open("Confined")
  await dsh.host().command(parent.nativeId, "/permission read-only")
  const file = join(dsh.cwd, "forbidden.txt")
  const { mark, result } = dsh.script.call("write", { file_path: file, content: "x" })
  await delegate(parent, "scout", mark)
  expect(await result).toContain("read-only")
  expect(existsSync(file)).toBe(false)
})

it("runs a preset that ignores the sandbox only under full access", async () => {
  await save(scout({ preset: "minimal" }))
  const parent = await dsh.open("Unconfined")
  const id = (await call(parent, "scout")).split(" ")[2]!
  await dsh.script.heard(`${id} failed`)
  expect(dsh.model.requests.map(({ sessionId }) => sessionId)).not.toContain(id)
  expect(JSON.stringify(await dsh.host().events(id))).toContain("ignores the workspace-write sandbox")
  await dsh.host().command(parent.nativeId, "/permission danger-full-access")
  expect((await delegate(parent, "scout", "With full access")).toolNames).toContain("str_replace_editor")
})

it("fails a resumed child whose preset is gone", async () => {
  const preset = join(dsh.home.dshHome, ".agent-presets/brief")
  await dsh.host().rpc("agentPreset.copy", { from: "standard", agentPreset: "brief" })
  await save(scout({ preset: "brief" }))
  const parent = await dsh.open("Orphaning")
  const { id } = await delegate(parent, "scout", "Short-lived preset")
  rmSync(preset, { recursive: true })
  await dsh.callTool(parent, "send_message", { subagent_id: id, message: "No preset now" })
  await dsh.script.heard(`${id} failed`)
  expect(dsh.model.requests.filter(({ sessionId }) => sessionId === id)).toHaveLength(1)
})

it("shows an edit at the next request of a running turn, and ignores stored instructions", async () => {
  const parent = await dsh.open("Editing")
  const hold = dsh.script.hold()
  const turn = parent.chat(hold.mark)
  await hold.started
  writeFile(typesFile(), JSON.stringify({ types: [{ ...scout(), instructions: "Speak like a pirate." }] }))
  hold.release({ tool: "list_agents", args: {} })
  await turn
  const offered = dsh.model.requests
    .filter(({ sessionId }) => sessionId === parent.nativeId)
    .map(({ body }) => JSON.stringify(body.tools?.find((tool) => tool.function.name === "subagent")))
  expect(offered[0]).toContain('"enum":["explorer","worker","reviewer"]')
  expect(offered[1]).toContain('"enum":["explorer","worker","reviewer","scout"]')
  expect(offered[1]).toContain("self-contained prompt")
  expect(offered[1] + (await delegate(parent, "scout", "No instructions")).json).not.toContain("pirate")
})

it("names a damaged file, and lets the session go on", async () => {
  writeFile(typesFile(), "{")
  expect(await call(await dsh.open("Damaged"), "worker")).toContain(`${typesFile()} cannot be used`)
})

it("saves nothing that is invalid, outdated or from a foreign page", async () => {
  const before = await stored()
  for (const types of [[scout(), scout()], [{ ...scout(), id: "Not an id" }], [{ ...scout(), name: " " }], "none"])
    expect((await put({ ...before, types })).status).toBe(422)
  expect((await put({ ...before, types: [scout()] }, { origin: "http://page.example" })).status).toBe(403)
  expect(await stored()).toEqual(before)
  const racing = await Promise.all([PRO, FLASH].map((model) => put({ ...before, types: [scout({ model })] })))
  expect(racing.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 409])
})

it("withdraws the page and the client module while the row is off, without a restart", async () => {
  const served = async () => [
    (await route()).headers.get("content-type") === "application/json",
    (await fetch(`${dsh.host().url}/plugins/dsh-agent-relay-plugin/client.js`)).ok,
  ]
  for (const isOn of [false, true]) {
    // DSH can miss a change that follows the last one closely, so each look writes the patch again.
    const afterWriting = () => dsh.home.writePatch(isOn ? [codexModeRow()] : []).then(served)
    await expect.poll(afterWriting, { timeout: 20_000, interval: 500 }).toEqual([isOn, isOn])
  }
})

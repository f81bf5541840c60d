// DSH 0.2 cannot be installed here, so these fakes follow its source.
import { join } from "node:path"
import { expect, test, vi } from "vitest"
import type { PresetDefinition, Row } from "../../src/plugin/codex-mode/presets/host.ts"
import { registerPresets } from "../../src/plugin/codex-mode/presets/registered.ts"
import { withFreeformPatch } from "../../src/plugin/codex-mode/routes/freeform.ts"
import type { PiModel } from "../../src/plugin/codex-mode/routes/host.ts"
import type { DshContext } from "../../src/plugin/dsh.ts"
import { projectRoot } from "../support/hosts/paths.ts"

const row = (id: string, config?: object): Row => ({ id, name: `@deepseek-ai/dsh-${id}`, config })
const group = (...config: Row[]): Row => ({ name: "cordis:group", group: true, config })
const idsIn = (rows: ReadonlyArray<Row>): unknown[] =>
  rows.map((each) => (each.group ? idsIn(each.config as Row[]) : each.id))

const official: PresetDefinition = {
  id: "cordis",
  plugins: [
    ...["persona", "tool-bash", "tool-fs", "command-goal", "tool-cordis"].map((id) => row(id)),
    group(row("plan-mode")),
    group(row("tool-subagent-control"), row("tool-subagent"), row("tool-workflow")),
    row("skill-filesystem", { customSkillDirs: ["creative"] }),
  ],
}

async function publish(...declared: PresetDefinition[]) {
  const loader = {
    entries: () => declared.map((preset) => ({ disabled: false, options: row("agent-preset", preset) })),
    import: async () => ({}),
  }
  const presets = new Map<string, PresetDefinition>()
  const register = async (preset: PresetDefinition) => {
    presets.set(preset.id, preset)
    return async () => void presets.delete(preset.id)
  }
  const ctx = { get: () => loader, root: { get: () => loader } } as unknown as DshContext
  return { presets, withdraw: await registerPresets(ctx, { register }, join(projectRoot, "presets")) }
}

test("both presets are built from the host's rows, and withdrawn with the row", async () => {
  const { presets, withdraw } = await publish(official)
  const shared = ["persona", "codex-tools", "command-goal"]
  const { plugins } = presets.get("codex")!
  expect(presets.get("codex")).toMatchObject({ name: "Codex tool mode" })
  expect(idsIn(plugins)).toEqual([...shared, ["tool-subagent-control"], "skill-filesystem"])
  expect(plugins[0]?.config).toEqual({ prefix: expect.stringContaining("apply_patch") })
  expect(plugins.at(-1)?.config).toEqual({})
  expect(idsIn(presets.get("codex-creative")!.plugins)).toEqual([
    ...shared,
    "tool-cordis",
    ["plan-mode"],
    ["tool-subagent-control", "tool-workflow", "tool-ralph"],
    "skill-filesystem",
  ])
  await withdraw()
  expect(presets.size).toBe(0)
})

test("a preset that the profile declares is left to it", async () => {
  expect([...(await publish(official, { id: "codex", plugins: [] })).presets.keys()]).toEqual(["codex-creative"])
})

test("without the host's creative preset, the error names the row to enable", async () => {
  await expect(publish()).rejects.toThrow("preset-cordis")
})

test("apply_patch gets its grammar when a system message declares it", () => {
  const streamSimple = vi.fn<(...args: unknown[]) => void>()
  const toolsAdded = [{ name: "apply_patch", parameters: { required: ["input"] } }]
  const provider = withFreeformPatch({ getModels: () => [], streamSimple }, () => true)
  provider.streamSimple({ id: "any" } as PiModel, { messages: [{ toolsAdded }] }, {})
  expect(streamSimple.mock.calls[0]?.[1]).toMatchObject({
    messages: [{ toolsAdded: [{ constrainedSampling: { type: "grammar" } }] }],
  })
})

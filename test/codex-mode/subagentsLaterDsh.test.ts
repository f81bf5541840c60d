// DSH 0.2 cannot be installed yet, so this fake follows its published types.
import { expect, it, vi } from "vitest"
import { startChild } from "../../src/plugin/codex-mode/subagents/children.ts"
import type { Pins } from "../../src/ui/settings/contract.ts"
import type { Host, HostAgent } from "../../src/plugin/codex-mode/subagents/host.ts"

const current = { provider: "openai", model: "large", reasoningEffort: "high" }

function start(provider: "spawn" | "fork", pins: Pins) {
  const startActivation = vi.fn(async (_: object) => ({ childId: "child", result: Promise.reject(new Error("Lost")) }))
  const services: Record<string, object> = {
    subagents: { startActivation },
    llm: { resolveModelInfo: async () => ({ reasoning: { efforts: [{ id: "high" }] } }) },
    agentPresets: { composedPreset: () => "codex" },
  }
  const host = { get: (name: string) => services[name] } as Host
  const parent = { model: { current: () => current }, session: { requestHeader: () => undefined } } as HostAgent
  const type = { id: "scout", name: "Scout", description: "Looks around.", ...pins }
  const task = { provider, parent, type, label: "Look", prompt: "Look.", signal: new AbortController().signal }
  return { startActivation, childId: startChild(host, task) }
}

it("hands the model, effort and preset to startActivation", async () => {
  const { startActivation, childId } = start("spawn", { model: "small", preset: "minimal" })
  expect(await childId).toBe("child")
  expect(startActivation.mock.lastCall?.[0]).toMatchObject({
    provider: "spawn",
    delivery: "parent",
    request: { agentPreset: "minimal", agentOptions: { ...current, model: "small" } },
  })
})

it("forks only into the parent's own preset", async () => {
  await expect(start("fork", { preset: "minimal" }).childId).rejects.toThrow('cannot give a fork the preset "minimal"')
  const { startActivation, childId } = start("fork", { preset: "codex" })
  await childId
  expect(startActivation.mock.lastCall?.[0]).not.toHaveProperty("request.agentPreset")
})

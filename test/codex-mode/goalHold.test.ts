import { setImmediate as nextTurn } from "node:timers/promises"
import { expect, onTestFinished, test, vi } from "vitest"
import { holdGoalRounds } from "../../src/plugin/codex-mode/goals/index.ts"
import type { DshContext } from "../../src/plugin/dsh.ts"

test("with DSH 0.2's jobs, one that outlasted the cap holds only a turn that did no work", async () => {
  vi.stubEnv("AGENT_RELAY_GOAL_HOLD_SECONDS", "0.05")
  onTestFinished(() => void vi.unstubAllEnvs())
  const jobs = [{ id: "server", status: "running", owner: "s1" }]
  const services: Record<string, object> = {
    jobs: { events: {}, list: (caller: unknown) => (caller === "s1" ? jobs : []) },
    goals: { get: () => ({ phase: "active", activation: "armed" }) },
  }
  type Listener = (event: object, next?: () => void) => Promise<void>
  const listeners = new Map<string, Listener>()
  const on = (name: string, listener: Listener) => listeners.set(name, listener)
  const agents = { list: () => [] }
  holdGoalRounds({
    get: (name: string) => services[name],
    agents,
    on,
    effect() {},
    inject() {},
  } as unknown as DshContext)
  const agent = { id: "s1", inbox: { nextStep: [], nextTurn: [] } }

  async function isHeldAfter(name: string) {
    await listeners.get("tools/execute")?.({ agent, name, arguments: {} }, () => {})
    const hold = listeners.get("agent/turn-stopping")?.({ agent, signal: new AbortController().signal })
    return (await Promise.all([Promise.race([hold?.then(() => false), nextTurn(true)]), hold]))[0]
  }

  expect(await isHeldAfter("apply_patch")).toBe(true)
  expect(await isHeldAfter("apply_patch")).toBe(false)
  expect(await isHeldAfter("write_stdin")).toBe(true)
  jobs.push({ id: "build", status: "running", owner: "s1" })
  expect(await isHeldAfter("apply_patch")).toBe(true)
})

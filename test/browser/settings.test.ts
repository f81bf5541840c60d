import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Page } from "playwright-core"
import { afterAll, beforeAll, expect, it } from "vitest"
import { codexModeRow, type RealCodexMode, realCodexMode } from "../support/codexMode.ts"
import { relayRow } from "../support/realDsh.ts"
import { button, useChromium } from "./chromium.ts"

const open = useChromium()
const TITLE = "Codex subagent"

let dsh: RealCodexMode
beforeAll(async () => {
  dsh = await realCodexMode({ bundle: process.env.RELAY_TARBALL! })
  await (await dsh.open("Planner")).chat("Hello")
})
afterAll(() => dsh.close())

/** Gives the page once both parts of the client module have looked for their rows. */
async function openSettings(label = "Settings", options?: Parameters<typeof open>[1]) {
  const page = await open("about:blank", options)
  const probes = ["/agent-relay", "/codex-subagents"].map((path) =>
    page.waitForResponse((response) => response.url().endsWith(path)),
  )
  await Promise.all([page.goto(dsh.host().url), ...probes])
  const notice = page.getByRole("dialog", { name: /Notice|声明/ })
  await page.addLocatorHandler(notice, () => notice.getByRole("button").last().click())
  await page.getByText("Planner").first().click()
  await page.getByRole("tab").first().waitFor()
  const tabs = await page.getByRole("tab").allTextContents()
  await button(page, label).click()
  return { page, tabs }
}

async function openTypes() {
  const { page } = await openSettings()
  await button(page, TITLE).click()
  await card(page, "explorer").waitFor()
  return page
}

const card = (page: Page, name: string) => page.getByRole("group", { name, exact: true })

async function save(page: Page) {
  await button(page, "Save").click()
  await page.getByText("Saved", { exact: true }).waitFor()
}

it("adds a type from the catalogs, which an open session then runs, and deletes it", async () => {
  const parent = await dsh.open("Parent")
  const page = await openTypes()
  expect(await button(page, "Delete").count()).toBe(0)
  await button(page, "Add type").click()
  const added = card(page, "New type")
  await added.getByLabel("ID", { exact: true }).fill("worker")
  await added.getByLabel("Name").fill("Tester")
  await added.getByLabel("Description").fill("Runs the tests.")
  expect(await added.locator("input:invalid").count()).toBe(1)
  await added.getByLabel("ID", { exact: true }).fill("tester")
  await added.getByLabel("Provider").selectOption("deepseek-official")
  await added.getByLabel("Model").selectOption("deepseek-v4-pro")
  await added.getByLabel("Reasoning effort").selectOption("max")
  await dsh.host().rpc("agentPreset.copy", { from: "standard", agentPreset: "fresh" })
  await button(page, "Refresh choices").click()
  await added.getByLabel("Preset").selectOption("fresh")
  await save(page)

  await dsh.callTool(parent, "subagent", { agent_type: "tester", description: "Test", prompt: "From the page" })
  const childRequest = () => dsh.model.requests.find(({ input }) => input.includes("From the page"))?.body
  await expect
    .poll(childRequest, { timeout: 20_000 })
    .toMatchObject({ model: "deepseek-v4-pro", reasoning_effort: "max" })

  await dsh.host().rpc("agentPreset.remove", { agentPreset: "fresh" })
  await button(page, "Refresh choices").click()
  await card(page, "tester").getByText("fresh (unavailable)").waitFor({ state: "attached" })
  await button(card(page, "tester"), "Delete").click()
  await save(page)
  expect(await card(page, "tester").count()).toBe(0)
})

it("keeps two pages from overwriting each other", async () => {
  const [first, second] = [await openTypes(), await openTypes()]
  const nameOn = (page: Page) => card(page, "worker").getByLabel("Name")
  await nameOn(first).fill("Builder")
  await nameOn(second).fill("Maker")
  await save(first)
  await button(second, "Save").click()
  await second.getByText("changed elsewhere").waitFor()
  expect(await nameOn(second).inputValue()).toBe("Maker")
  await button(second, "Discard and reload").click()
  await expect.poll(() => nameOn(second).inputValue()).toBe("Builder")
  await button(card(second, "worker"), "Reset").click()
  await save(second)
  expect(await nameOn(second).inputValue()).toBe("Worker")
})

it("speaks Chinese, and brings no Relay tab and no relay", async () => {
  const { page, tabs } = await openSettings("设置", { locale: "zh-CN", colorScheme: "dark" })
  await button(page, "Codex 子代理").click()
  expect(await card(page, "explorer").getByLabel("推理强度").textContent()).toContain("跟随父代理")
  expect(tabs).not.toContain("中继")
  expect(existsSync(join(dsh.home.dshHome, "agent-relay"))).toBe(false)
})

it.each([
  ["once beside the Relay tab", [relayRow({}), codexModeRow()], 1],
  ["not at all with only the relay on", [relayRow({})], 0],
])("appears %s", async (_, rows, count) => {
  await dsh.restart("SIGTERM", () => dsh.home.writePatch(rows))
  const { page, tabs } = await openSettings()
  await button(page, "General").waitFor()
  expect(tabs.filter((tab) => tab === "Relay")).toHaveLength(1)
  expect(await button(page, TITLE).count()).toBe(count)
})

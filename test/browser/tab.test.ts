import { readFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { tokenOf } from "../support/callers.ts"
import { type RealDsh, realDsh } from "../support/realDsh.ts"
import { button, isDark, messageRow, useChromium } from "./chromium.ts"
import { statusOfCall } from "./requests.ts"

const open = useChromium()

describe("the Relay tab in DSH Web, installed from the tarball", () => {
  let dsh: RealDsh
  let tokenFile: string
  const operatorToken = () => readFileSync(tokenFile, "utf8").trim()
  beforeAll(async () => {
    dsh = await realDsh({}, { bundle: process.env.RELAY_TARBALL })
    tokenFile = join(dsh.relayHome, "operator.token")
    await dsh.listening()
    await dsh.host().chat((await dsh.open("Planner")).nativeId, "Hello")
  })
  afterAll(() => dsh.close())

  async function openTab(name: string, options?: Parameters<typeof open>[1]) {
    const page = await open(dsh.host().url, options)
    await page.addLocatorHandler(page.getByRole("dialog"), (notice) => notice.getByRole("button").last().click())
    await page.getByText("Planner").first().click()
    await page.getByRole("tab", { name }).click()
    return page
  }

  it("asks for the operator token once, and then wakes a session", async () => {
    const page = await openTab("Relay")
    await page.getByText(tokenFile).waitFor()
    await page.getByLabel("Operator token").fill(tokenOf("alice"))
    await button(page, "Unlock").click()
    await page.getByText("That is not the operator token.").waitFor()
    await page.getByLabel("Operator token").fill(operatorToken())
    await button(page, "Unlock").click()

    await page.getByRole("navigation", { name: "Members" }).getByText("Planner").click()
    await page.getByLabel("Message text").fill("From the tab")
    await button(page.locator(".agent-relay"), "Send").click()
    await dsh.script.heard("From the tab")
    await messageRow(page, "From the tab").getByText("Accepted").waitFor()

    await page.reload()
    await page.getByRole("tab", { name: "Relay" }).click()
    await button(page, "Forget token").click()
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(operatorToken())
  })

  it("follows DSH's language and theme, and styles nothing of DSH's", async () => {
    const page = await openTab("中继", { locale: "zh-CN", colorScheme: "dark" })
    await button(page, "解锁").waitFor()
    expect(await isDark(page)).toBe(true)
    await page.emulateMedia({ colorScheme: "light" })
    await expect.poll(() => isDark(page)).toBe(false)
    const topLevelRules = await page.evaluate(() =>
      document.adoptedStyleSheets.flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText.split(" ", 1)[0])),
    )
    expect(topLevelRules).toEqual([".agent-relay"])
  })

  it("adds no tab where the relay's route is absent, as with only another row enabled", async () => {
    const page = await openTab("Relay")
    await page.route("**/agent-relay", (route) => route.continue({ url: new URL("/absent", page.url()).href }))
    await Promise.all([page.waitForResponse((response) => response.url().endsWith("/absent")), page.reload()])
    await page.getByRole("tab", { name: "Chat" }).click()
    expect(await page.getByRole("tab").allTextContents()).toEqual(["Chat", "Trajectory"])
  })

  it("answers only the operator, and no foreign page", async () => {
    const route = new URL("/agent-relay", dsh.host().url)
    expect(await statusOfCall(route, operatorToken())).toBe(200)
    for (const token of ["", tokenOf("alice")]) expect(await statusOfCall(route, token)).toBe(401)
    expect(await statusOfCall(route, operatorToken(), { host: "relay.example" })).toBe(403)
    expect(await statusOfCall(route, operatorToken(), { origin: "http://relay.example" })).toBe(403)
  })
})

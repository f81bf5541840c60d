import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { describe, expect, it } from "vitest"
import { tokenOf } from "../support/callers.ts"
import { serve } from "../support/cleanup.ts"
import { cli } from "../support/cli.ts"
import { bodies, button, isDark, messageRow, useChromium } from "./chromium.ts"
import { statusOfCall } from "./requests.ts"
import { startUi } from "./servers.ts"

const open = useChromium()

async function dashboard(options?: Parameters<typeof open>[1]) {
  const relay = await serve()
  const ui = await startUi(relay.home)
  return { relay, ui, page: await open(ui.url.href, options) }
}

describe("agent-relay ui", () => {
  it("shows mail as it arrives, as plain text, with its task and why it waits", async () => {
    const { relay, page } = await dashboard()
    await page.getByText("No messages yet").waitFor()
    const markup = `<img src=x onerror="document.title='run'"> **bold**`
    const task = await relay.send("bob", `${markup}\u202e`, { kind: "task" })
    await messageRow(page, "bold").getByText("has not yet read its inbox").waitFor()
    await relay.bob("inbox")
    await relay.send("bob", "Unrelated")
    await relay.bob("send", { to: "alice", body: "Finished", kind: "complete", replyTo: task.id })

    await expect.poll(() => bodies(page)).toEqual([`${markup}\\u202e`, "Finished", "Unrelated"])
    expect(await page.locator("img").count()).toBe(0)
    await button(page, "Whole task").click()
    await expect.poll(() => bodies(page)).toEqual([`${markup}\\u202e`, "Finished"])
  })

  it("lists the open tasks, each with its state and why it waits", async () => {
    const { relay, page } = await dashboard()
    const task = await relay.send("bob", "Review it", { kind: "task" })
    await page.getByText("Open tasks · 1").click()
    const rows = () => page.locator(".task").allTextContents()
    await expect.poll(rows).toEqual([expect.stringMatching(/alice.*bob.*Queued.*Review it.*not yet read its inbox/)])
    await relay.bob("inbox")
    await relay.bob("ask", { to: "alice", body: "Which <b>branch</b>?", timeoutMs: 0 })
    await expect.poll(rows).toEqual([expect.stringMatching(/Needs input.*It asks: Which <b>branch<\/b>\?/)])
    await relay.bob("send", { to: "alice", replyTo: task.id, body: "Fine" })
    await expect.poll(rows).toEqual([])
  })

  it("pages, searches and filters", async () => {
    const { relay, page } = await dashboard()
    await relay.send("codex-tui", "The oldest needle")
    await Promise.all(Array.from({ length: 50 }, (_, index) => relay.send("bob", `Hay ${index}`)))
    await page.reload()
    await button(page, "Older").click()
    await expect.poll(() => bodies(page)).toEqual(["The oldest needle"])

    await button(page, "Skip to the messages").press("Enter")
    await page.keyboard.type("hay 17")
    await expect.poll(() => bodies(page)).toEqual(["Hay 17"])
    await button(page, "Discard").click()
    await page.getByLabel("Search messages").clear()
    await page.getByRole("button", { name: "Discarded 1" }).click()
    await expect.poll(() => bodies(page)).toEqual(["Hay 17"])
    await page.getByRole("button", { name: "All 51" }).click()
    await page.getByRole("navigation").getByText("codex-tui").click()
    await expect.poll(() => bodies(page)).toEqual(["The oldest needle"])
  })

  it("sends from the keyboard, once, and keeps a draft that was refused", async () => {
    const { relay, page } = await dashboard()
    await page.getByLabel("Message text").fill("Please review")
    await page.keyboard.press("Tab")
    await page.keyboard.type("nobody")
    await page.keyboard.press("Enter")
    await page.getByRole("alert").getByText("nobody").waitFor()

    await page.getByLabel("To", { exact: true }).fill("bob")
    await page.keyboard.press("Shift+Tab")
    await page.keyboard.press("Control+Enter")
    await page.keyboard.press("Control+Enter")
    await messageRow(page, "Please review").waitFor()
    expect((await relay.bob("inbox")).messages).toMatchObject([{ from: "operator", body: "Please review" }])

    const question = await relay.send("operator", "Which branch?\u202e")
    await button(page, "Reply").press("Enter")
    expect(await page.locator(".replying").textContent()).toContain("Which branch?\\u202e")
    await page.locator("textarea:focus").fill("main")
    await page.keyboard.press("Control+Enter")
    expect(await relay.replyTo(question.id)).toMatchObject({ body: "main" })
    await button(page, "Mark all mine as read").press("Enter")
    await relay.reaches(question.id, "accepted")
  })

  it("decides held mail, cancels a task, pauses and resumes", async () => {
    const { relay, page } = await dashboard()
    await relay.operator("policy", { member: "bob", policy: "hold" })
    await relay.send("bob", "May I?", { kind: "task" })
    await messageRow(page, "May I?").getByText("A person must allow it first.").waitFor()
    await button(page, "Allow").click()
    expect((await relay.bob("inbox", { waitMs: 20_000 })).messages).toMatchObject([{ body: "May I?" }])
    await button(page, "Cancel task").click()
    await messageRow(page, "This task was cancelled").waitFor()

    await button(page, "Pause all").click()
    await expect.poll(async () => (await relay.health()).paused).toBe(true)
    await button(page, "Resume all").click()
    await expect.poll(async () => (await relay.health()).paused).toBeFalsy()
  })

  it("resolves uncertain mail with no relay running, and says when its own server is gone", async () => {
    const { relay, ui, page } = await dashboard()
    await relay.send("bob", "Cut short")
    await relay.stop()
    const journal = new DatabaseSync(join(relay.home, "journal.sqlite"), { timeout: 5000 })
    journal.exec("UPDATE messages SET state = 'uncertain'")
    journal.close()
    await page.getByText("Bridge not listening").waitFor()
    await button(page, "It arrived").click()
    await messageRow(page, "Cut short").getByText("Accepted").waitFor()

    await ui.stop()
    await page.getByText("cannot be reached").waitFor()
    expect(await bodies(page)).toEqual(["Cut short"])
  })

  it("starts in the browser's language and theme, remembers a switch, and fits a phone", async () => {
    const { relay, page } = await dashboard({
      locale: "zh-CN",
      colorScheme: "dark",
      viewport: { width: 380, height: 700 },
    })
    await relay.send("bob", "x".repeat(5000))
    await page.getByText("收件人尚未读取收件箱。").waitFor()
    await button(page, "展开全文").click()
    expect(await page.locator(".timeline").evaluate((list) => list.scrollWidth)).toBeLessThanOrEqual(380)
    expect(await isDark(page)).toBe(true)
    await button(page, "English").click()
    await button(page, "Switch between light and dark").click()
    await page.reload()
    await button(page, "Pause all").waitFor()
    expect(await isDark(page)).toBe(false)
  })

  it("lets in only its own page, with the secret of this run", async () => {
    const { relay, ui, page } = await dashboard()
    await button(page, "Pause all").waitFor()
    expect(page.url()).toBe(`${ui.url.origin}/`)
    await (await open(ui.url.origin)).getByText("Open the whole address").waitFor()

    const [route, secret] = [new URL("/relay", ui.url), ui.url.hash.slice(1)]
    expect(await statusOfCall(route, secret)).toBe(200)
    for (const token of ["", tokenOf("alice")]) expect(await statusOfCall(route, token)).toBe(401)
    expect(await statusOfCall(route, secret, { host: "relay.example" })).toBe(403)
    expect(await statusOfCall(route, secret, { origin: "http://relay.example" })).toBe(403)
    expect((await fetch(ui.url)).headers.get("content-security-policy")).toContain("default-src 'none'")

    const second = await cli(["ui", "--home", relay.home, "--port", ui.url.port])
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("Give another --port") })
  })
})

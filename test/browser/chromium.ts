import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core"
import { afterAll, beforeAll, expect, onTestFinished } from "vitest"

const NAMES = ["chromium", "chromium-browser", "google-chrome"]
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

function findChromium(): string {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((dir) => NAMES.map((name) => join(dir, name)))
  const found = process.env.AGENT_RELAY_CHROMIUM || onPath.find(existsSync)
  if (!found) throw new Error("These tests need Chromium. Put it on PATH, or set AGENT_RELAY_CHROMIUM to its file.")
  return found
}

/** One browser for the file. Each page has storage of its own, and fails its test on an uncaught error or a CSP report. */
export function useChromium() {
  let browser: Browser | undefined
  beforeAll(async () => void (browser = await chromium.launch({ executablePath: findChromium(), args: OFFLINE })))
  afterAll(() => browser?.close())

  return async (url: string, options: BrowserContextOptions = {}): Promise<Page> => {
    const page = await browser!.newPage({ locale: "en-US", viewport: { width: 1280, height: 860 }, ...options })
    const problems: string[] = []
    page.on("pageerror", (error) => problems.push(error.message))
    page.on("console", (line) => /Content Security Policy/.test(line.text()) && problems.push(line.text()))
    onTestFinished(async () => {
      await page.context().close()
      expect(problems).toEqual([])
    })
    await page.goto(url)
    return page
  }
}

export const button = (within: Pick<Page, "getByRole">, name: string) =>
  within.getByRole("button", { name, exact: true })

export const messageRow = (page: Page, text: string) => page.locator(".message", { hasText: text })

export const bodies = (page: Page) => page.locator(".message .body").allTextContents()

export const isDark = (page: Page) =>
  page.locator(".agent-relay").evaluate((root) => Number(/\d+/.exec(getComputedStyle(root).backgroundColor)) < 128)

import { appendFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { using } from "../support/cleanup.ts"
import { openTui } from "../support/hosts/codexTui.ts"
import { until } from "../support/hosts/wait.ts"
import { repository } from "../support/repositories.ts"
import { type Heard, makeScript, messagesIn, type Move, resultJson } from "../support/script.ts"
import { realTeam } from "../support/team.ts"

const SENTENCE = "Ask the other agent to review my last commit."

it("gives the README's sentence the right review, with two repositories open in DSH and in the Codex TUI", async () => {
  const isSession = (nativeId: string) => nativeId.startsWith("session-")
  // Each model does as the skill says: DSH asks codex-tui, and Codex asks the first DSH session that is listed.
  const script = makeScript(({ nativeId, text, toolResult }: Heard): Move => {
    const ask = (to: string): Move => ({ tool: "relay_ask", args: { to, body: "Review the last commit." } })
    if (toolResult === undefined) {
      if (messagesIn(text).length > 0) return { shell: "git log -1 --format=%s" }
      if (!text.trim().startsWith(SENTENCE)) return { text: "Hello." }
      return isSession(nativeId) ? ask("codex-tui") : { tool: "relay_members", args: {} }
    }
    if (toolResult.includes("members\\") || toolResult.includes('"members"'))
      return ask(resultJson(toolResult).members.find(({ harness }) => harness === "dsh").id)
    if (toolResult.includes("outcome")) return { text: `The other agent says: ${resultJson(toolResult).answer}` }
    return { text: /Work on (\w+)/.exec(toolResult)?.[0].replace("Work on", "Reviewed") ?? toolResult }
  })
  const { dsh, codex, session } = await using(realTeam({ codexCwd: undefined }, { script, usersEntry: "stdio" }))
  const [shop, blog] = [repository(codex.home.root, "shop"), repository(codex.home.root, "blog")]
  for (const cwd of [shop, blog])
    appendFileSync(
      join(codex.home.codexHome, "config.toml"),
      `\n[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"\n`,
    )
  const [shopSession, blogSession] = [await session("Checkout", { cwd: shop }), await session("Feeds", { cwd: blog })]
  const [shopTui, blogTui] = [await using(openTui(codex.home, shop)), await using(openTui(codex.home, blog))]
  const threadsIn = async (cwd: string) => (await dsh.operator("threads")).codex.filter((thread) => thread.cwd === cwd)
  for (const [tui, cwd] of [
    [shopTui, shop],
    [blogTui, blog],
  ]) {
    await codex.toolsReady((await until("the TUI's thread", async () => (await threadsIn(cwd))[0])).id)
    await tui.type("Good morning")
    await tui.shows("Hello.")
  }
  const say = async ({ nativeId }) => (await dsh.host().chat(nativeId, SENTENCE)).text

  expect(await say(shopSession)).toBe("The other agent says: Reviewed shop")
  await shopTui.shows("Reviewed shop")
  expect(await say(blogSession)).toBe("The other agent says: Reviewed blog")
  await shopTui.type(SENTENCE)
  await shopTui.shows("The other agent says: Reviewed shop")
  expect(blogTui.screen()).not.toContain("shop")

  await shopTui.type("/new")
  await shopTui.shows("Where should the new conversation run?")
  shopTui.enter()
  await until("the new conversation", async () => (await threadsIn(shop)).length === 2)
  await until("the screen to clear", () => !shopTui.screen().includes("Reviewed shop"))
  await say(shopSession)
  await shopTui.shows("Reviewed shop")

  await shopTui.quit()
  const requests = codex.model.requests.length
  expect(await say(shopSession)).toMatch(/No Codex conversation is open in your project.*blog/)
  expect(codex.model.requests).toHaveLength(requests)
})

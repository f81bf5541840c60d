import { randomBytes } from "node:crypto"
import { readFileSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { APPLY_PATCH_GRAMMAR } from "../../src/plugin/codex-mode/patch/grammar.ts"
import { type RealRoutes, realRoutes, ROUTES } from "../support/openAiRoutes.ts"

const badRoutes = {
  "wrong-api": [{ api: "grpc" }, "openai-responses"],
  "no-key-name": [{}, "no apiKeyEnv"],
  "no-url": [{ baseURL: "nowhere", apiKeyEnv: "KEY" }, "http or https URL"],
  twice: [{ apiKeyEnv: "KEY", models: ["a", "a"] }, "more than once"],
} as const

let dsh: RealRoutes
beforeAll(async () => {
  dsh = await realRoutes({
    routes: (baseURL) => ({
      ...Object.fromEntries(Object.entries(badRoutes).map(([id, [route]]) => [id, { baseURL, ...route }])),
      keyless: { baseURL, apiKeyEnv: "UNSET_KEY" },
      plain: { baseURL, apiKeyEnv: "SCRIPTED_KEY", freeform: false },
    }),
  })
})
afterAll(() => dsh.close())

const adding = (file: string) => `*** Begin Patch\n*** Add File: ${file}\n+"quoted" \\ 文\n*** End Patch\n`
const lastBody = (route: (typeof ROUTES)[number]) => dsh[route].requests.at(-1)!.body

describe("routes", () => {
  test.each(["gpt-5.5", "house-model"])("Responses gives %s apply_patch as a freeform tool", async (model) => {
    const input = adding(model)
    await dsh.callTool(await dsh.openOn("responses", { model }), "apply_patch", { input })
    expect(readFileSync(join(dsh.cwd, model), "utf8")).toBe('"quoted" \\ 文\n')
    const { tools = [], input: history } = dsh.responses.requests.at(-1)!.body
    expect(tools.filter(({ type }) => type !== "function")).toMatchObject([
      { type: "custom", name: "apply_patch", format: { syntax: "lark", definition: APPLY_PATCH_GRAMMAR } },
    ])
    expect(tools.find(({ name }) => name === "update_goal")).toMatchObject({ strict: false })
    expect(history.filter(({ type }) => type?.includes("_call"))).toMatchObject([
      { type: "custom_tool_call", input },
      { type: "custom_tool_call_output", output: expect.stringContaining("Success") },
    ])
  })

  test.each([
    ["chat", "gpt-5.5", "chat"],
    ["responses", "gpt-4.1", "responses"],
    ["plain", "gpt-5.5", "responses"],
  ] as const)("%s gives %s apply_patch as a function", async (route, model, endpoint) => {
    const session = await dsh.openOn(route, { model })
    expect(await dsh.callTool(session, "apply_patch", { input: adding(route) })).toContain("Success")
    expect(JSON.stringify(lastBody(endpoint))).not.toMatch(/"type":"custom/)
  })

  test("a session keeps its patches when it changes route, and its effort reaches the endpoint", async () => {
    const session = await dsh.openOn("chat")
    await dsh.callTool(session, "apply_patch", { input: adding("moved") })
    const selection = { provider: "responses", model: "gpt-5.5", reasoningEffort: "xhigh" }
    await dsh.host().rpc("session.selectModel", { sessionId: session.nativeId, ...selection })
    await session.chat("Go on")
    expect(lastBody("responses")).toMatchObject({
      reasoning: { effort: "xhigh" },
      input: expect.arrayContaining([expect.objectContaining({ type: "custom_tool_call", input: adding("moved") })]),
    })
  })

  test.each(Object.entries(badRoutes))("the bad route %s is reported and left out", async (id, [, reason]) => {
    expect(dsh.host().output()).toMatch(new RegExp(`routes.${id} is not offered: .*${reason}`))
    expect(JSON.stringify(await dsh.host().rpc("llm.models"))).not.toContain(`"${id}"`)
  })

  test("a missing key fails the turn and names the variable", async () => {
    expect((await (await dsh.openOn("keyless")).chat("Hello")).reason.error?.message).toContain("UNSET_KEY")
  })
})

describe("view_image", () => {
  const sharp = (...args: unknown[]) => createRequire(join(dsh.home.profileDir, "package.json"))("sharp")(...args)
  const plain = (width: number, height: number) => sharp({ create: { width, height, channels: 3, background: "teal" } })

  async function view(route: (typeof ROUTES)[number], path: string, file: Buffer) {
    writeFileSync(join(dsh.cwd, path), file)
    const caption = await dsh.callTool(await dsh.openOn(route), "view_image", { path })
    const sent = Buffer.from(
      /data:image\/\w+;base64,([^"]+)/.exec(JSON.stringify(lastBody(route)))?.[1] ?? "",
      "base64",
    )
    expect(sent.length, caption).toBeGreaterThan(0)
    return { caption, sent, ...(await sharp(sent).metadata()) }
  }

  test.each(ROUTES)("sends an image that fits unchanged over %s, whatever its name", async (route) => {
    const file = await plain(40, 30).png().toBuffer()
    expect(await view(route, "small.jpg", file)).toMatchObject({
      sent: file,
      caption: expect.stringMatching(/40x30 pixels$/),
    })
  })

  test("scales a screenshot to the host's limit, and says so", async () => {
    const shown = await view("responses", "screen.png", await plain(2560, 1440).png().toBuffer())
    expect(shown).toMatchObject({ format: "png", width: 2000, height: 1125 })
    expect(shown.caption).toContain("2560x1440 pixels, shown scaled to 2000x1125")
  })

  test("turns a photo upright as it scales it, and keeps a sliver one pixel wide", async () => {
    const photo = await plain(3000, 1500).withMetadata({ orientation: 6 }).jpeg().toBuffer()
    expect(await view("chat", "photo", photo)).toMatchObject({ format: "jpeg", width: 1000, height: 2000 })
    expect(await view("chat", "sliver", await plain(1, 9000).png().toBuffer())).toMatchObject({
      width: 1,
      height: 2000,
    })
  })

  test("recompresses an image that is only too heavy", async () => {
    const raw = { width: 1200, height: 1200, channels: 3 }
    const noise = await sharp(randomBytes(1200 * 1200 * 3), { raw })
      .png()
      .toBuffer()
    expect(await view("responses", "noise.png", noise)).toMatchObject({ format: "jpeg", width: 1200 })
  })

  test("names the cause of each refusal, and the session goes on", async () => {
    writeFileSync(join(dsh.cwd, "text.png"), "<svg/>")
    writeFileSync(join(dsh.cwd, "cut.png"), (await plain(400, 400).png().toBuffer()).subarray(0, 90))
    const session = await dsh.openOn("responses")
    const refusal = (path?: string) => dsh.callTool(session, "view_image", { path })
    expect(await refusal()).toContain("needs `path`")
    expect(await refusal("gone.png")).toContain("there is no file at")
    expect(await refusal(".")).toContain("not a regular file")
    expect(await refusal("text.png")).toContain("not a PNG, JPEG, WebP or GIF image")
    expect(await refusal("cut.png")).toContain("Cannot view cut.png")
    const blind = await dsh.openOn("responses", { model: "house-model" })
    expect(await dsh.callTool(blind, "view_image", { path: "cut.png" })).toContain("house-model takes no images")
  })
})

import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { afterAll, beforeAll, expect, it } from "vitest"
import { gate, sessionIdIn } from "../support/commands.ts"
import { type RealRoutes, realRoutes, ROUTES } from "../support/openAiRoutes.ts"

let dsh: RealRoutes
beforeAll(async () => {
  dsh = await realRoutes({ bundle: process.env.RELAY_TARBALL })
  const sharp = createRequire(join(dsh.home.profileDir, "package.json"))("sharp")
  await sharp({ create: { width: 8, height: 6, channels: 3, background: "teal" } }).toFile(join(dsh.cwd, "shot.png"))
})
afterAll(() => dsh.close())

const pairs = ["codex", "codex-creative"].flatMap((preset) => ROUTES.map((route) => [preset, route] as const))

it.each(pairs)("the packed %s preset patches, runs, polls, looks and delegates over %s", async (agentPreset, route) => {
  const session = await dsh.openOn(route, { agentPreset })
  const name = `${agentPreset}-${route}.txt`
  await dsh.callTool(session, "apply_patch", {
    input: `*** Begin Patch\n*** Add File: ${name}\n+patched\n*** End Patch\n`,
  })
  expect(readFileSync(join(dsh.cwd, name), "utf8")).toBe("patched\n")

  const { wait, open } = gate(dsh.cwd)
  const running = await dsh.callTool(session, "exec_command", { cmd: `${wait}; cat ${name}`, yield_time_ms: 250 })
  const polled = Promise.withResolvers<string>()
  await session.chat(
    dsh.script.plan(
      () => (open(), { tool: "write_stdin", args: { session_id: sessionIdIn(running), yield_time_ms: 30_000 } }),
      ({ toolResult = "" }) => (polled.resolve(toolResult), { text: "Polled." }),
    ),
  )
  expect(await polled.promise).toMatch(/exited with code 0[^]*patched/)

  expect(await dsh.callTool(session, "view_image", { path: "shot.png" })).toContain("8x6")
  expect(JSON.stringify(dsh[route].requests.at(-1)!.body)).toContain("data:image/png;base64,")

  const prompt = dsh.script.plan({ text: `Explored ${name}` })
  await dsh.callTool(session, "subagent", { agent_type: "explorer", description: "Look", prompt })
  await dsh.script.heard(`Explored ${name}`)
})

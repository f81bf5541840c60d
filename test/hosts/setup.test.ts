import { appendFileSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { homeCallers } from "../support/callers.ts"
import { scratchDir, using } from "../support/cleanup.ts"
import { startChild } from "../support/hosts/child.ts"
import { createDshHome } from "../support/hosts/dsh.ts"
import { bridge } from "../support/hosts/serve.ts"
import { freePort } from "../support/hosts/wait.ts"
import { realCodex } from "../support/realCodex.ts"
import { answeringScript } from "../support/roundTrip.ts"
import { dshModelFor, resultJson } from "../support/script.ts"
import { machine, read } from "./setupMachine.ts"

const PATCH = `# My rows
- id: session-title-llm # no extra model call
  disabled: !!js "true"
-   {id: web-search-deepseek,   disabled: true}`

async function startServe({ root, env }: ReturnType<typeof machine>, directory: string) {
  const serve = await startChild(process.execPath, [join(directory, "dist/cli.mjs"), "serve"], { cwd: root, env })
  onTestFinished(() => serve.stop("SIGKILL").then(() => {}))
  await serve.waitForStdout("the relay", /is running/)
  return serve
}

test("a newcomer runs setup, DSH and Codex talk, and uninstall gives the files back", async () => {
  const script = answeringScript()
  const codex = await using(realCodex({ script, usersEntry: "absent" }))
  const model = await dshModelFor(script)
  const dsh = await createDshHome()
  onTestFinished(() => model.stop().then(dsh.remove))
  const files = [join(dsh.profileDir, "cordis.patch.yml"), join(codex.home.codexHome, "config.toml")] as const
  writeFileSync(files[0], PATCH)
  appendFileSync(files[1], "# The end")
  const originals = files.map(read)
  const relayHome = join(dsh.dshHome, "agent-relay")
  const newcomer = machine(["dsh", "pnpm", "codex"], { ...dsh.env, CODEX_HOME: codex.home.codexHome })

  // This conversation is open before the relay is installed.
  await codex.startServer()
  const thread = await codex.open("Reviewer")
  await codex.user().runTurn(thread.nativeId, "Hello.")
  expect(await newcomer.succeed("setup", "--port", String(await freePort()))).toContain("codex resume")
  rmSync(newcomer.download, { recursive: true })
  const installed = newcomer.from(join(relayHome, "package"))
  expect(await installed.succeed("setup")).toContain("Nothing to change.")
  const tokenFile = join(relayHome, "members/codex-tui.token")
  expect(statSync(tokenFile).mode & 0o777).toBe(0o600)
  expect(files.map(read).join()).not.toContain(read(tokenFile).trim())

  const host = await dsh.boot({ modelUrl: model.url })
  onTestFinished(() => host.stop("SIGKILL").then(() => {}))
  const relay = homeCallers(relayHome)
  await relay.listening()
  await relay.member("Reviewer")
  await codex.toolsReady(thread.nativeId)
  const ask = script.call("relay_ask", { to: "codex-tui", body: "Is it green?" })
  const sessionId = await host.createSession({ cwd: codex.cwd })
  await host.rpc("session.rename", { sessionId, title: "Author" })
  await host.chat(sessionId, ask.mark)
  expect(await ask.result).toContain("Answer to: Is it green")

  expect(JSON.stringify(model.requests[0]?.body)).toContain("Message, ask or delegate to other agents")
  const skills = JSON.stringify(await codex.user().request("skills/list", { forceReload: true }))
  expect(skills.match(/"name":"agent-relay"/g)).toHaveLength(1)
  expect(await installed.doctor()).toEqual({ code: 0, problems: [] })

  await host.stop()
  await installed.succeed("uninstall")
  expect(files.map(read)).toEqual(originals)
  const left = ["journal.sqlite", "package", "bundles", "node"].filter((name) => existsSync(join(relayHome, name)))
  expect(left).toEqual(["journal.sqlite"])
  expect(await dsh.dumpConfig()).not.toContain("agent-relay")
  const plain = await dsh.boot({ modelUrl: model.url })
  await plain.stop("SIGKILL")
})

test("with only Codex, serve runs from what setup wrote, and doctor names what is broken", async () => {
  const codex = await using(realCodex({ usersEntry: "absent" }))
  const newcomer = machine(["codex"], { ...codex.home.env, DSH_HOME: join(codex.home.root, "dsh") })
  const relayHome = join(codex.home.root, "dsh/agent-relay")
  expect(await newcomer.succeed("setup", "--port", String(await freePort()))).toContain("--start-daemon")
  const failures = async () =>
    (await newcomer.doctor()).problems.filter(({ state, fix }) => state === "failed" && fix).map(({ check }) => check)
  expect(await failures()).toEqual(["bridge", "codex daemon"])

  await startServe(newcomer, join(relayHome, "package"))
  await codex.startServer()
  const status = resultJson(await codex.callTool(await codex.open("Alone"), "relay_status"))
  expect(status.self).toMatch(/^codex-/)

  writeFileSync(join(relayHome, "members/codex-tui.token"), "not-the-token-that-the-relay-read")
  rmSync(join(codex.home.codexHome, "skills/agent-relay"))
  expect(await failures()).toEqual(["codex server", "skill"])
})

test("with only DSH and no home yet, setup makes the profile, serve follows its row, and an upgrade replaces the bundle", async () => {
  const home = join(scratchDir(), "C# 100%25")
  mkdirSync(home)
  const newcomer = machine(["dsh", "pnpm"], { HOME: home })
  const port = await freePort()
  await newcomer.succeed("setup", "--port", String(port))
  expect(existsSync(join(home, ".codex"))).toBe(false)
  const { code, problems } = await newcomer.doctor()
  expect([code, problems.map(({ check }) => check)]).toEqual([1, ["codex", "bridge"]])

  const serve = await startServe(newcomer, newcomer.download)
  const asCodex = bridge(
    `http://127.0.0.1:${port}/relay`,
    read(join(home, ".dsh/agent-relay/members/codex-tui.token")).trim(),
  )
  expect(await asCodex("status")).toMatchObject({ self: "codex-tui" })
  await serve.stop()

  appendFileSync(join(newcomer.download, "dist/plugin.mjs"), "\n// A later build")
  await newcomer.succeed("setup")
  expect(read(join(home, ".dsh/profiles/web/node_modules/dsh-agent-relay-plugin/dist/plugin.mjs"))).toContain(
    "later build",
  )
})

test("--codex-mode gives a working preset, and uninstall takes the row out again", async () => {
  const model = await dshModelFor(answeringScript())
  const dsh = await createDshHome()
  onTestFinished(() => model.stop().then(dsh.remove))
  const patch = join(dsh.profileDir, "cordis.patch.yml")
  writeFileSync(patch, PATCH)
  const newcomer = machine(["dsh", "pnpm"], dsh.env)
  await newcomer.succeed("setup", "--codex-mode", "--port", String(await freePort()))

  const host = await dsh.boot({ modelUrl: model.url })
  onTestFinished(() => host.stop("SIGKILL").then(() => {}))
  await host.chat(await host.createSession({ agentPreset: "codex" }), "Hello.")
  expect(model.requests[0]?.toolNames).toEqual(expect.arrayContaining(["apply_patch", "relay_send"]))

  await host.stop("SIGTERM")
  await newcomer.succeed("uninstall")
  expect(read(patch)).toBe(PATCH)
})

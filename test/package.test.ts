// Faults in `files`, `exports` and `prepare` show only outside the checkout.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { describe, expect, it } from "vitest"
import { scratchDir, using } from "./support/cleanup.ts"
import { runChild } from "./support/hosts/child.ts"
import { projectRoot } from "./support/hosts/paths.ts"
import { realDsh } from "./support/realDsh.ts"
import { resultJson } from "./support/script.ts"

/** Package managers keep the machine's own environment, for its registry and caches. */
async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_(config_local_prefix|package|lifecycle|command)/.test(name),
  )
  const env = { ...Object.fromEntries(inherited), DSH_HOME: join(cwd, "dsh"), CODEX_HOME: join(cwd, "codex") }
  const { code, stdout, stderr } = await runChild(command, args, { cwd, env, timeoutMs: 240_000 })
  expect(code, `${command} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0)
  return stdout
}

function newApp(): string {
  const app = join(scratchDir(), "my app")
  mkdirSync(app)
  writeFileSync(join(app, "package.json"), JSON.stringify({ private: true, type: "module" }))
  return app
}

describe("the package outside its checkout", { timeout: 300_000 }, () => {
  it("runs and type-checks the examples from the tarball, with no install script", async () => {
    const app = newApp()
    await run(app, "npm", "install", "--ignore-scripts", "--prefer-offline", process.env.RELAY_TARBALL)
    const installed = join(app, "node_modules/dsh-agent-relay-plugin")
    const manifest = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"))
    const named = JSON.stringify([manifest.exports, manifest.bin, manifest.dsh, manifest.icon]).match(
      /(?<=")(\.\/|dist\/)[^"*]+\.\w+(?=")/g,
    )
    expect(
      [...named, "dist/mcp.mjs", "dist/tether.mjs", "README.md", "LICENSE"].filter(
        (file) => !existsSync(join(installed, file)),
      ),
    ).toEqual([])

    cpSync(join(installed, "examples/embedding"), app, { recursive: true })
    expect(await run(app, process.execPath, "app.ts", "home")).toMatch(/The counter says: 5 words/)
    expect(await run(app, process.execPath, "--test", "review.test.ts")).toMatch(/pass 1/)
    expect(await run(app, "npx", "agent-relay", "messages", "--home", "home")).toMatch(/counter +operator +complete/)
    const types = ["--types", "node", "--typeRoots", join(projectRoot, "node_modules/@types")]
    await run(
      app,
      join(projectRoot, "node_modules/.bin/tsc"),
      "--noEmit",
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      ...types,
      "app.ts",
      "review.test.ts",
    )
  })

  it("builds itself from a git URL, for npm and for npx", async () => {
    const repository = scratchDir()
    const files = (await run(projectRoot, "git", "ls-files", "--cached", "--others", "--exclude-standard")).split("\n")
    for (const file of files.filter((path) => path && existsSync(join(projectRoot, path))))
      cpSync(join(projectRoot, file), join(repository, file))
    const git = (...args: string[]) =>
      run(repository, "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args)
    await git("init")
    await git("add", ".")
    await git("commit", "--no-gpg-sign", "--message", "Everything")

    const app = newApp()
    await run(app, "npm", "install", "--prefer-offline", `git+${pathToFileURL(repository).href}`)
    cpSync(join(projectRoot, "examples/embedding/app.ts"), join(app, "app.ts"))
    await run(app, process.execPath, "app.ts", "home")
    expect(JSON.parse(await run(app, "npx", "agent-relay", "states", "--json", "--home", "home")).accepted).toBe(2)
  })

  it("shows members and mail through /relay in real DSH, with no model call", async () => {
    const dsh = await using(realDsh({}, { bundle: process.env.RELAY_TARBALL }))
    const session = await dsh.open("Curious")
    await dsh.listening()
    await dsh.member("Curious")
    await dsh.send("Curious", "a quiet word", { mode: "quiet" })
    expect((await dsh.host().command(session.nativeId, "/relay"))?.result.text).toMatch(
      /\(you\) +curious +idle[^]*alice[^]*queued +a quiet word/,
    )
    expect(dsh.model.requests).toEqual([])
    expect(resultJson(await dsh.callTool(session, "relay_history")).messages).toHaveLength(1)
  })
})

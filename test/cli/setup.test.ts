import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { rewrite, toml } from "../../src/cli/setup/formats.ts"
import { patchOf, withRowEnabled } from "../../src/cli/setup/profile.ts"
import { yaml } from "../../src/cli/setup/yaml.ts"
import { machine, read } from "../hosts/setupMachine.ts"
import { scratchDir } from "../support/cleanup.ts"

function userWith(config: string) {
  const home = scratchDir()
  const file = join(home, ".codex/config.toml")
  mkdirSync(join(home, ".codex"))
  writeFileSync(file, config)
  return { home, file, relayHome: join(home, ".dsh/agent-relay"), ...machine(["codex"], { HOME: home }) }
}

describe("config.toml", () => {
  test("a dry run shows the diff without secrets, and writes nothing", async () => {
    const before = `[mcp_servers.agent-relay]
url = "http://x"
http_headers = { X-Auth = "hush" }
[mcp_servers.other]
args = ["--pass", "hush"]
`
    const user = userWith(before)
    writeFileSync(join(user.home, ".claude.json"), '{"mcpServers":{"other":{"env":{"DB":"postgres://me:hush@db"}}}}')
    const output = await user.succeed("setup", "--dry-run", "--client", "claude-code")
    expect(output).toMatch(/^\+ +"type": "stdio"/m)
    expect(output).toContain('-url = "http://x"')
    expect(output).toContain('+default_tools_approval_mode = "approve"')
    expect(output).not.toContain("hush")
    expect([readdirSync(user.home), read(user.file)]).toEqual([[".claude.json", ".codex"], before])
  })

  test("its link, mode, BOM and line ends are kept, and a backup is made", async () => {
    const before = '\uFEFF# Mine\r\nmodel = "m" # why\r\n\r\n[mcp_servers.other]\r\ncommand = "x"'
    const user = userWith(before)
    const linked = join(user.home, "linked")
    mkdirSync(linked)
    symlinkSync(user.file, join(linked, "config.toml"))
    chmodSync(user.file, 0o640)
    await user.succeed("setup", "--codex-home", linked)
    expect(read(user.file).startsWith(`${before}\r\n\r\n[mcp_servers.agent-relay]\r\n`)).toBe(true)
    expect(read(user.file)).not.toMatch(/[^\r]\n/)
    expect(lstatSync(join(linked, "config.toml")).isSymbolicLink()).toBe(true)
    expect(statSync(user.file).mode & 0o777).toBe(0o640)
    const backups = join(user.relayHome, "backups")
    expect(readdirSync(backups).map((name) => read(join(backups, name)))).toContain(before)
    await user.succeed("setup", "--port", "4000")
    await user.succeed("uninstall")
    expect(read(user.file)).toBe(before)
  })

  test("one that setup made and the user moved behind a link loses the entry, and keeps the link", async () => {
    const user = userWith("")
    const target = join(user.home, "dotfiles.toml")
    rmSync(user.file)
    await user.succeed("setup")
    renameSync(user.file, target)
    symlinkSync(target, user.file)
    await user.succeed("uninstall")
    expect([lstatSync(user.file).isSymbolicLink(), toml.parse(read(target))]).toEqual([true, {}])
  })

  test("uninstall keeps what the user wrote after setup", async () => {
    const user = userWith("# Mine\n")
    await user.succeed("setup")
    writeFileSync(user.file, `${read(user.file)}\n# Later\n[tui]\nanimations = false\n`)
    await user.succeed("uninstall")
    expect(toml.parse(read(user.file))).toEqual({ tui: { animations: false } })
    expect(read(user.file)).toMatch(/# Mine[^]*# Later/)
  })

  test.each([
    ['mcp_servers = { other = { command = "x" } }\n'],
    ['mcp_servers.other.command = "x"\n'],
    ["[mcp_servers]\n"],
    ['[mcp_servers."agent-relay"]\ncommand = "old"\ntool_timeout_sec = 9.0\nenv = { AGENT_RELAY_TOKEN = "hush" }\n'],
  ])("the entry is registered in %j", async (before) => {
    const user = userWith(before)
    await user.succeed("setup")
    expect(toml.parse(read(user.file))).toMatchObject({
      mcp_servers: { "agent-relay": { env: { AGENT_RELAY_URL: "http://127.0.0.1:33120/relay" } } },
    })
    expect(read(user.file)).not.toContain("hush")
    expect(/other|9\.0/.exec(read(user.file))?.[0]).toBe(/other|9\.0/.exec(before)?.[0])
  })

  test("a broken one stops setup before its first step", async () => {
    const user = userWith('model = "m"\n[features\n')
    const { code, stderr } = await user.run("setup")
    expect([code, existsSync(user.relayHome)]).toEqual([1, false])
    expect(stderr).toMatch(/^agent-relay: .*config\.toml is not valid TOML \(line \d.*\n$/)
  })
})

test("Claude Code gets a member and token of its own, and uninstall removes its entry", async () => {
  const user = userWith("")
  const file = join(user.home, ".claude.json")
  writeFileSync(file, '{"theme": "dark"}')
  await user.succeed("setup", "--client", "claude-code")
  const tokenFile = join(user.relayHome, "members/claude-code.token")
  expect(JSON.parse(read(file))).toMatchObject({
    theme: "dark",
    mcpServers: { "agent-relay": { type: "stdio", env: { AGENT_RELAY_TOKEN_FILE: tokenFile } } },
  })
  expect(yaml.parse(read(join(user.relayHome, "config.yml")))).toMatchObject({
    externalMembers: [{ id: "codex-tui" }, { id: "claude-code", tokenFile }],
  })
  await user.succeed("setup", "--port", "4000")
  expect(read(file)).toContain(":4000/relay")
  await user.succeed("uninstall")
  expect(read(file)).toBe('{"theme": "dark"}')
})

test("skill install leaves a user's own skill of that name alone", async () => {
  const user = userWith("")
  const own = join(user.home, ".codex/skills/agent-relay")
  mkdirSync(own, { recursive: true })
  expect(await user.succeed("skill", "install")).toContain(`${own} was there already`)
  expect(read(join(user.home, ".agents/skills/agent-relay/SKILL.md"))).toContain("name: agent-relay")
  await user.succeed("uninstall")
  expect([existsSync(own), readdirSync(join(user.home, ".agents/skills"))]).toEqual([true, []])
})

test("setup and uninstall leave directories alone that the relay did not make", async () => {
  const user = userWith("")
  const names = ["bundles", "node", "package", "package.tmp"]
  for (const name of names) mkdirSync(join(user.relayHome, name, "mine"), { recursive: true })
  expect(await user.run("setup")).toMatchObject({ code: 1, stderr: expect.stringContaining("give another --home") })
  await user.succeed("uninstall")
  expect(names.map((name) => readdirSync(join(user.relayHome, name)))).toEqual(names.map(() => ["mine"]))
})

test("doctor reports open permissions, a damaged journal and an old one", async () => {
  const user = userWith("")
  await user.succeed("setup", "--port", "4000")
  chmodSync(join(user.relayHome, "members/codex-tui.token"), 0o644)
  writeFileSync(join(user.relayHome, "journal.sqlite"), "This is not a database. ".repeat(50))
  writeFileSync(join(user.relayHome, "journal.jsonl"), "")
  const { code, problems } = await machine([], { HOME: user.home }).doctor()
  expect(code).toBe(1)
  expect(problems.slice(-3)).toMatchObject([
    { check: "permissions", state: "failed", fix: expect.stringContaining("chmod") },
    { check: "journal", state: "failed" },
    { check: "old journal", state: "warning" },
  ])
})

describe("cordis.patch.yml", () => {
  const enable = (text: string, config: Record<string, unknown>) =>
    rewrite(yaml, "patch", text, (value) => withRowEnabled(value, "agent-relay", config))
  const remove = (text: string) => rewrite(yaml, "patch", text, patchOf("web").remove)

  test("an existing row keeps its comments and expressions", () => {
    const row = "- id: agent-relay\n  disabled: true # for now\n  config:\n    home: !!js dshHomePath('r') # mine\n"
    expect(enable(row, { home: "$DSH_HOME/r", maxHops: 3 })).toBe(`${row.replace("true", "false")}    maxHops: 3\n`)
  })

  test("a patch written as JSON stays JSON", () => {
    expect(JSON.parse(String(enable('[{"id": "a"}]', {})))).toEqual([
      { id: "a" },
      { id: "agent-relay", disabled: false, config: {} },
    ])
  })

  test("rows after a comment that ends in a lone CR are seen", () => {
    expect(yaml.parse(String(enable("# Mine\r- id: agent-relay\r", {})))).toEqual([
      { id: "agent-relay", disabled: false, config: {} },
    ])
  })

  test("removing the only row leaves a list, and the file's heading", () => {
    const left = String(remove("# Heading\n- id: agent-relay\n  disabled: false\n"))
    expect([yaml.parse(left), left.includes("# Heading")]).toEqual([[], true])
  })
})

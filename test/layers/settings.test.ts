import * as Effect from "effect/Effect"
import { writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { describe, expect, it, vi } from "vitest"
import { readConfig } from "../../src/cli/configFile.ts"
import { decodeConfig, resolveSettings } from "../../src/layers/Settings.ts"
import { tokenOf } from "../support/callers.ts"
import { scratchDir, serve } from "../support/cleanup.ts"
import { health, scenario } from "../support/scenario.ts"

const resolve = (config: unknown) =>
  Effect.runPromise(
    Effect.flatMap(decodeConfig(config), (valid) => resolveSettings(valid, { operator: "o", codex: "c" })),
  )

describe("configuration", () => {
  it.each([
    [{ bridgeProt: 1 }, /bridgeProt: Unknown key/],
    [{ bridgePort: "80" }, /bridgePort: Expected/],
    [{ bridgePort: 70_000 }, /bridgePort: .*65535/],
    [{ codexManaged: true, codexProxy: "/s" }, /codexProxy and codexManaged exclude each other/],
    [{ codexListen: "ws://0.0.0.0:4500" }, /codexListen: Expected a loopback URL/],
    [{ codexAttachTokenFile: "/t" }, /needs codexAttach/],
    [{ externalMembers: [{ id: "a" }] }, /externalMembers.0: Give token or tokenFile/],
    [{ externalMembers: [{ id: "Codex", token: "t" }] }, /relay's own name/],
    [{ externalMembers: [{ id: "a", tokenFile: "/no/such/file" }] }, /tokenFile of a.*no such file/],
    [
      {
        externalMembers: [
          { id: "a", token: "t" },
          { id: "A", token: "u" },
        ],
      },
      /A is listed twice/,
    ],
    [
      {
        externalMembers: [
          { id: "a", token: "t" },
          { id: "b", token: "t" },
        ],
      },
      /another member's token/,
    ],
  ])("refuses %j, and names the key", (config, message) => expect(resolve(config)).rejects.toThrow(message))

  it("never quotes a bad token", async () => {
    for (const token of ["top secret", 987_654_321]) {
      const error = await resolve({ externalMembers: [{ id: "a", token }] }).catch((cause) => cause)
      expect(error.message).toMatch(/externalMembers.0.token/)
      expect(error.message).not.toContain(String(token))
    }
  })

  it.each(["token: *hunter2", "token: !hunter2", "{ token:hunter2 }"])("never quotes the bad YAML %j", async (line) => {
    const file = join(scratchDir(), "config.yml")
    writeFileSync(file, `externalMembers:\n  - ${line}\n`)
    const { message } = await Effect.runPromise(Effect.flip(readConfig(file)))
    expect(message).toContain("put it in quotes")
    expect(message).not.toContain("hunter")
  })

  it("expands ~, $DSH_HOME and $CODEX_HOME", async () => {
    vi.stubEnv("DSH_HOME", "/d $& h").stubEnv("CODEX_HOME", "/c")
    const settings = await resolve({ codexCwd: "~/work", codexProxy: "${CODEX_HOME}/s", codexHome: "$DSH_HOME/x" })
    vi.unstubAllEnvs()
    expect(settings).toMatchObject({
      home: "/d $& h/agent-relay",
      codexCwd: join(homedir(), "work"),
      codexProxy: "/c/s",
      codexHome: "/d $& h/x",
    })
  })

  it.each([
    ["\uFEFF# mine\r\nteamId: a # note\r\n\r\n", { teamId: "a" }],
    ['{\n\t"teamId": "a"\n}\n', { teamId: "a" }],
    ["# nothing yet\n", {}],
  ])("reads the file %j", async (content, expected) => {
    const file = join(scratchDir(), "réglages du relais.yml")
    writeFileSync(file, content)
    expect(await Effect.runPromise(readConfig(file))).toEqual(expected)
  })
})

describe("configured members", () => {
  it("cannot take a revoked token, or an added member's", async () => {
    const relay = await serve()
    await relay.operator("revoke", { member: "bob" })
    await relay.operator("addMember", { id: "dave", token: tokenOf("dave") })
    await relay.stop()
    for (const owner of ["bob", "dave"]) {
      const externalMembers = [{ id: "heir", token: tokenOf(owner) }]
      await expect(serve({ home: relay.home, externalMembers })).rejects.toThrow(`heir is or was ${owner}'s`)
    }
  })

  scenario("cause a warning when codexMember names nobody", { config: { codexMember: "typo" } }, function* ({ alice }) {
    expect((yield* health(alice)).warnings).toContainEqual(expect.stringContaining("codexMember is typo"))
  })
})

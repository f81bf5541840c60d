import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { scratchDir } from "./support/cleanup.ts"
import { runChild } from "./support/hosts/child.ts"
import { projectRoot } from "./support/hosts/paths.ts"

function program() {
  const dir = scratchDir()
  const cacheDir = join(dir, ".cache")
  const start = `require(${JSON.stringify(join(projectRoot, "src/launch.ts"))}).launch(process.argv[1], "use")`
  writeFileSync(join(dir, "main.cjs"), 'console.log(require("./chunk.cjs").word())')
  return {
    say: (word: string) => writeFileSync(join(dir, "chunk.cjs"), `exports.word = () => "${word}"`),
    caches: () => readdirSync(cacheDir).map((name) => join(cacheDir, name)),
    blockCache: () => (rmSync(cacheDir, { recursive: true }), writeFileSync(cacheDir, "")),
    async run() {
      const options = { cwd: dir, env: {} }
      const { stdout, stderr } = await runChild(
        process.execPath,
        ["--no-warnings", "-e", start, join(dir, "main.cjs")],
        options,
      )
      return stdout.trim() + stderr
    },
  }
}

describe("a launched bundle", () => {
  it("keeps a cache beside each chunk, and reuses it", async () => {
    const { say, run, caches } = program()
    say("one")
    expect(await run()).toBe("one")
    const written = caches().map((file) => statSync(file))
    expect(written).toHaveLength(2)
    expect(await run()).toBe("one")
    expect(caches().map((file) => statSync(file).ino)).toEqual(written.map(({ ino }) => ino))
  })

  it("runs new code of the same length, and survives a cache that is cut short or cannot be written", async () => {
    const { say, run, caches, blockCache } = program()
    say("one")
    await run()
    say("two")
    expect(await run()).toBe("two")
    for (const file of caches()) writeFileSync(file, readFileSync(file).subarray(0, -20))
    expect(await run()).toBe("two")
    blockCache()
    expect(await run()).toBe("two")
  })
})

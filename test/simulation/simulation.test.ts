import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { scratchDir } from "../support/cleanup.ts"
import { runChild } from "../support/hosts/child.ts"
import { projectRoot } from "../support/hosts/paths.ts"

/** In a process of its own, where it runs faster than under the test runner. */
const simulate = (root: string, schedules: number) =>
  runChild(process.execPath, ["--no-warnings", "test/simulation/main.ts", "--schedules", String(schedules)], {
    cwd: root,
    env: {},
    timeoutMs: 280_000,
  })

/** A copy of the project with one piece of its source replaced. */
function mutant(file: string, safeguard: RegExp, replacement: string): string {
  const root = scratchDir()
  for (const path of ["package.json", "src", "test/simulation", "test/support"])
    cpSync(join(projectRoot, path), join(root, path), { recursive: true })
  symlinkSync(join(projectRoot, "node_modules"), join(root, "node_modules"))
  const source = readFileSync(join(root, file), "utf8")
  expect(source).toMatch(safeguard)
  writeFileSync(join(root, file), source.replace(safeguard, replacement))
  return root
}

describe("the simulation", { timeout: 300_000 }, () => {
  it("keeps the promise through 200 schedules", async () => {
    expect((await simulate(projectRoot, 200)).stdout).toMatch(/^200 schedules kept the promise/)
  })

  it.each([
    ["the claim's epoch fence", "src/layers/journal/attempts.ts", / AND \$\{fenced\}/, "", /usurped/],
    [
      "the wait for a suspended host",
      "src/programs/delivery/reconcile.ts",
      /processes\.exists\(owner\.process\)/,
      "false",
      /doubled/,
    ],
    [
      "the history check",
      "src/programs/delivery/reconcile.ts",
      /yield\* conversation\.find\(attempt\)/,
      '"absent"',
      /doubled/,
    ],
    ["the receipt", "src/programs/delivery/reconcile.ts", /yield\* conversation\.find\(attempt\)/, '"present"', /lost/],
  ])("fails without %s", async (_, file, safeguard, replacement, verdict) => {
    const { code, stdout } = await simulate(mutant(file, safeguard, replacement), 1000)
    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringMatching(verdict) })
  })
})

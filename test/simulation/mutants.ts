import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { scratchDir } from "../support/cleanup.ts"
import { runChild } from "../support/hosts/child.ts"
import { projectRoot } from "../support/hosts/paths.ts"

/** In a process of its own, where it runs faster than under the test runner. */
export const simulate = (root: string, schedules: number) =>
  runChild(process.execPath, ["--no-warnings", "test/simulation/main.ts", "--schedules", String(schedules)], {
    cwd: root,
    env: {},
    timeoutMs: 580_000,
  })

/** Runs the simulation on a copy of the project with one piece of its source replaced, and gives its complaint. */
export async function verdictWith(file: string, safeguard: RegExp, replacement: string) {
  const root = scratchDir()
  for (const path of ["package.json", "src", "test/simulation", "test/support"])
    cpSync(join(projectRoot, path), join(root, path), { recursive: true })
  symlinkSync(join(projectRoot, "node_modules"), join(root, "node_modules"))
  const source = readFileSync(join(root, file), "utf8")
  expect(source).toMatch(safeguard)
  writeFileSync(join(root, file), source.replace(safeguard, replacement))
  const { code, stdout } = await simulate(root, 1000)
  expect(code).toBe(1)
  return stdout
}

import { realpathSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { CTRL_C, startChild } from "../../src/plugin/codex-mode/exec/child.ts"
import { confine } from "../../src/plugin/codex-mode/exec/confine.ts"
import type { Launch } from "../../src/plugin/codex-mode/exec/launch.ts"
import { scratchDir } from "../support/cleanup.ts"
import { hostInstallDir } from "../support/hosts/paths.ts"
import { until } from "../support/hosts/wait.ts"

const require = createRequire(realpathSync(join(hostInstallDir, "node_modules/@deepseek-ai/dsh/package.json")))
const load = (name: string) => import(require.resolve(`@deepseek-ai/${name}`))

/** Like bubblewrap, which needs user namespaces, it waits for its command and dies of SIGINT. */
const runnerCommand = ["/bin/sh", "-c", 'while [ "$1" != -- ]; do shift; done; shift; "$@"; exit $?', "runner"]

test.for([false, true])("Ctrl-C reaches the command, and not the sandbox's runner (tty: %s)", async (tty) => {
  const [{ Context }, subprocess, sandbox] = await Promise.all(
    ["cordis", "dsh-subprocess-local", "dsh-sandbox-local"].map(load),
  )
  const ctx = new Context()
  await ctx.plugin(subprocess.default)
  await ctx.plugin(sandbox.default, { runnerCommand, runnerFailureSignatures: ["runner: "] })
  const cwd = scratchDir()
  const script = "trap 'sleep 0.1; exit 5' INT; echo ready; for i in $(seq 600); do sleep 0.1; done"
  const { argv } = await confine(ctx.get("sandbox"), ["/bin/sh", "-c", script], {
    mode: "read-only",
    workspaceRoot: cwd,
  })
  const launch = { spec: { argv, cwd, env: { HOME: cwd }, graceMs: 500 }, tty } as unknown as Launch
  let output = ""
  const child = await startChild(ctx.get("subprocess"), launch, (chunk) => (output += chunk.toString()))
  onTestFinished(() => child.stop())
  await until("the trap", () => output.includes("ready"))
  await child.write(CTRL_C)
  expect(await child.exited).toBe(5)
})

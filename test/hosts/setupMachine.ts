// A newcomer's machine: fresh homes, and a PATH with only the hosts that the test names.
import { execFileSync } from "node:child_process"
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import type { Finding } from "../../src/cli/setup/finding.ts"
import { scratchDir } from "../support/cleanup.ts"
import { type Env, runChild } from "../support/hosts/child.ts"
import { codexBin } from "../support/hosts/codex.ts"
import { hostInstallDir, projectRoot } from "../support/hosts/paths.ts"
import { commandLine } from "../../src/cli/setup/programs.ts"

const programs = {
  dsh: [
    process.execPath,
    join(process.env.DSH_INSTALL_DIR ?? hostInstallDir, "node_modules/@deepseek-ai/dsh/lib/bin.js"),
  ],
  pnpm: [join(projectRoot, "node_modules/.bin/pnpm")],
  codex: [codexBin],
}

export function machine(installed: ReadonlyArray<keyof typeof programs>, homes: Env) {
  const root = scratchDir()
  const bin = join(root, "bin")
  mkdirSync(bin)
  symlinkSync(process.execPath, join(bin, "node"))
  for (const name of ["sed", "dirname", "uname", "readlink", "sh", "ps"]) {
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(bin, name))
  }
  for (const name of installed) {
    writeFileSync(join(bin, name), `#!/bin/sh\nexec ${commandLine(...programs[name])} "$@"\n`, { mode: 0o755 })
  }
  // The package as npx leaves it, in a place that may vanish.
  execFileSync("tar", ["-xzf", String(process.env.RELAY_TARBALL), "-C", root])
  const download = join(root, "package")
  const env: Env = {
    DSH_TELEMETRY_DISABLED: "1",
    pnpm_config_offline: "true",
    pnpm_config_update_notifier: "false",
    ...homes,
    PATH: bin,
  }

  const from = (directory: string) => {
    const run = (...args: string[]) =>
      runChild(process.execPath, [join(directory, "dist/cli.mjs"), ...args], { cwd: root, env })
    return {
      run,
      async succeed(...args: string[]) {
        const { code, stdout, stderr } = await run(...args)
        if (code !== 0) throw new Error(`agent-relay ${args.join(" ")} failed\n${stdout}${stderr}`)
        return stdout
      },
      async doctor() {
        const { code, stdout } = await run("doctor", "--json")
        const { checks } = JSON.parse(stdout) as { checks: Finding[] }
        return { code, problems: checks.filter(({ state }) => state !== "ok") }
      },
    }
  }
  return { root, env, download, from, ...from(download) }
}

export const read = (file: string) => readFileSync(file, "utf8")

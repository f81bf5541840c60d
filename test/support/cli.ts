import { join } from "node:path"
import { scratchDir } from "./cleanup.ts"
import { type Env, runChild } from "./hosts/child.ts"
import { builtFile } from "./hosts/paths.ts"

/** Runs the built `agent-relay` to its end, in homes of its own unless `env` names others. */
export function cli(args: string[], env: Env = {}, input?: string | Buffer) {
  const root = scratchDir()
  const homes = {
    HOME: root,
    DSH_HOME: join(root, "dsh"),
    CODEX_HOME: join(root, "codex"),
    DSH_TELEMETRY_DISABLED: "1",
  }
  return runChild(process.execPath, [builtFile("cli.mjs"), ...args], {
    input,
    cwd: root,
    env: { PATH: process.env.PATH, ...homes, ...env },
  })
}

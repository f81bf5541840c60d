import { spawnSync } from "node:child_process"
import { globSync } from "node:fs"
import { join } from "node:path"
import { hostInstallDir, installedHost } from "./paths.ts"

/** Codex's own executable, without the launcher script that npm puts in front of it. */
const nativeCodex = installedHost(
  "Codex",
  globSync(
    join(hostInstallDir, "node_modules/.pnpm/@openai+codex@*/node_modules/@openai/codex/vendor/*/bin/codex"),
  )[0] ?? "",
)

/** Applies a patch with the real Codex. It needs no model, login or network. */
export function codexApplies(cwd: string, home: string, patch: string): { ok: boolean; output: string } {
  const { status, stdout, stderr } = spawnSync(nativeCodex, ["--codex-run-as-apply-patch", patch], {
    cwd,
    env: { HOME: home, CODEX_HOME: home },
    encoding: "utf8",
  })
  return { ok: status === 0, output: status === 0 ? stdout : stderr }
}

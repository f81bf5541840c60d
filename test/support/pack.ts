import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { projectRoot } from "./hosts/paths.ts"

/** Packs the built package. pnpm does it, because npm would rebuild `dist` under the running tests. */
export function pack(): { tarball: string; remove: () => void } {
  const dir = mkdtempSync(join(tmpdir(), "relay-pack-"))
  const tarball = join(dir, "relay.tgz")
  const pnpm = join(projectRoot, "node_modules/.bin/pnpm")
  execFileSync(pnpm, ["pack", "--config.ignore-scripts=true", "--out", tarball], { cwd: projectRoot, stdio: "pipe" })
  return { tarball, remove: () => rmSync(dir, { recursive: true, force: true }) }
}

export function setup(): () => void {
  const { tarball, remove } = pack()
  process.env.RELAY_TARBALL = tarball
  return remove
}

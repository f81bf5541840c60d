import { spawnSync } from "node:child_process"
import { join } from "node:path"
import type { Env } from "../test/support/hosts/child.ts"

/** Compiles the shim into `dir`. Gives the environment that loads it, or why this machine cannot. */
export function slowFsync(dir: string, syncMs: number): { env: Env } | { unavailable: string } {
  if (process.platform !== "linux") return { unavailable: "slowing fsync needs Linux" }
  const library = join(dir, "slowFsync.so")
  const args = ["-shared", "-fPIC", `-DSYNC_MS=${syncMs}`, "-o", library, join(import.meta.dirname, "slowFsync.c")]
  const { error, status, stderr } = spawnSync("cc", args, { encoding: "utf8" })
  if (error && "code" in error && error.code === "ENOENT") return { unavailable: "no C compiler (cc) on PATH" }
  if (status !== 0) throw new Error(`cc failed: ${error?.message ?? stderr}`)
  return { env: { LD_PRELOAD: library } }
}

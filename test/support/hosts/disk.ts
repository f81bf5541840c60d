import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { setTimeout as sleep } from "node:timers/promises"

/** Makes a process's writes fail as on a full disk, with no need for root. `prlimit` is part of util-linux. */
export function limitFileSize(pid: number, bytes: number | "unlimited"): void {
  execFileSync("prlimit", ["--pid", String(pid), `--fsize=${bytes}:`])
}

/** For suspending a host: one that is stopped inside a commit keeps every other host from writing. */
export async function whileNoCommit(home: string, action: () => void): Promise<void> {
  const journal = new DatabaseSync(join(home, "journal.sqlite"), { timeout: 10_000 })
  journal.exec("BEGIN IMMEDIATE")
  action()
  await sleep(100)
  journal.close()
}

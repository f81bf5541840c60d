import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"

export function rssMiB(pid: number): number {
  const kibibytes =
    process.platform === "linux"
      ? /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]
      : execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })
  if (!kibibytes) throw new Error(`process ${pid} has ended, so it has no RSS`)
  return Number(kibibytes) / 1024
}

import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"

export function rssMiB(pid: number): number {
  const kibibytes =
    process.platform === "linux"
      ? /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]
      : execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })
  if (!kibibytes) throw new Error(`process ${pid} has ended, so it has no RSS`)
  return Number(kibibytes) / 1024
}

/** The time that all threads of a process have run. Linux only. */
export const cpuMs = (pid: number): number =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8")) / 1e6,
    0,
  )

import { execFileSync } from "node:child_process"

export interface ProcessRow {
  pid: number
  parent: number
  command: string
}

/** The processes that are running now, without those that only wait to be reaped. */
export const processes = (): ProcessRow[] =>
  [
    ...execFileSync("ps", ["-eo", "pid=,ppid=,stat=,args="], { encoding: "utf8" }).matchAll(
      /^\s*(\d+)\s+(\d+)\s+[^Z\s]\S*\s(.*)$/gm,
    ),
  ].map(([, pid, parent, command = ""]) => ({ pid: Number(pid), parent: Number(parent), command }))

export const descendants = (root: number, all = processes()): ProcessRow[] =>
  all.filter(({ parent }) => parent === root).flatMap((child) => [child, ...descendants(child.pid, all)])

import * as Layer from "effect/Layer"
import { readFileSync } from "node:fs"
import { uptime } from "node:os"
import { Processes } from "../services/Host.ts"

/** A process that existed a moment ago is assumed to exist still, which errs on the safe side. */
const TRUST_MS = 50
const MAX_REMEMBERED = 1000
/** The boot time is derived from the uptime, so it drifts with the clock. */
const BOOT_TOLERANCE_S = 120

const bootTime = (): number => Math.round(Date.now() / 1000 - uptime())

/** When the process started, in a form that no later process with its id shares. Undefined if it has ended. */
const linuxStart = (pid: number): string | undefined => {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1")
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ")
    return fields[0] === "Z" ? undefined : `${linuxBoot()}-${fields[19]}`
  } catch {
    return undefined
  }
}

let bootId: string | undefined
const linuxBoot = (): string => (bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").slice(0, 8))

const canSignal = (pid: number): boolean => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

const isLinux = process.platform === "linux"

const probe = (name: string): boolean => {
  const [pid, start] = name.split(":")
  if (isLinux) return linuxStart(Number(pid)) === start
  return Math.abs(Number(start) - bootTime()) < BOOT_TOLERANCE_S && canSignal(Number(pid))
}

export const layer: Layer.Layer<Processes> = Layer.sync(Processes, () => {
  const self = `${process.pid}:${isLinux ? linuxStart(process.pid) : bootTime()}`
  const probed = new Map<string, { readonly exists: boolean; readonly at: number }>()
  return {
    self,
    exists: (name) => {
      if (name === self) return true
      const now = performance.now()
      const last = probed.get(name)
      if (last !== undefined && (!last.exists || now - last.at < TRUST_MS)) return last.exists
      if (probed.size >= MAX_REMEMBERED) probed.clear()
      const exists = probe(name)
      probed.set(name, { exists, at: now })
      return exists
    },
  }
})

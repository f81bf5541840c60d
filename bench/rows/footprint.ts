import { setTimeout as sleep } from "node:timers/promises"
import type { Row } from "../figure.ts"
import { withCodex } from "../hosts.ts"
import { load } from "../load.ts"
import { withRelay } from "../servers.ts"
import { cpuMs, rssMiB } from "../usage.ts"

const IDLE_MS = 20_000
const LOAD_SECONDS = 20

export const idle: Row = () =>
  withCodex(async ({ open, script, relayPid }) => {
    await open("Idle")
    // Collecting what the start left is no idle work, and V8 does it up to 20 s later.
    await sleep(25_000)
    const before = cpuMs(relayPid)
    await sleep(IDLE_MS)
    const share = (100 * (cpuMs(relayPid) - before)) / IDLE_MS
    return [
      { name: "Idle, with a Codex thread open", unit: "% of a core", relay: share, limit: 0.5 },
      { name: "Idle, model requests", unit: "", relay: script.requests.length, limit: 0 },
    ]
  })

export const sustained: Row = () =>
  withRelay(async ({ url, pid }) => {
    const sizes: number[] = []
    while (sizes.length < LOAD_SECONDS) sizes.push(await load(url, { clients: 64 }).then(() => rssMiB(pid)))
    const peakOf = (from: number, to?: number) => Math.max(...sizes.slice(from, to))
    const halves = { relay: peakOf(LOAD_SECONDS / 2), baseline: peakOf(0, LOAD_SECONDS / 2) }
    return [
      { name: `RSS under ${LOAD_SECONDS} s of 64 clients, peak`, unit: "MiB", relay: peakOf(0), limit: 150 },
      { name: "RSS in the second half (baseline: the first)", unit: "MiB", ...halves, target: { atMost: 1.1 } },
    ]
  })

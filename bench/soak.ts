// Steady mail, tasks and asks to real DSH and real Codex, with the relay's footprint over time. Linux only.
// Usage: node bench/soak.ts [minutes]
import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { startTraffic } from "../test/chaos/traffic.ts"
import { startChild } from "../test/support/hosts/child.ts"
import { seeded } from "../test/support/random.ts"
import { realCodex } from "../test/support/realCodex.ts"
import { realDsh } from "../test/support/realDsh.ts"
import { amount, machine, table } from "./report.ts"
import { rssMiB } from "./usage.ts"

const SAMPLES = 10
const minutes = Number(process.argv[2] ?? 20)

const codex = await realCodex({ usersEntry: "http" })
await codex.startServer()
const args = [
  "--expose-gc",
  "--no-warnings",
  join(import.meta.dirname, "soakHost.ts"),
  JSON.stringify(codex.relayConfig),
]
const host = await startChild(process.execPath, args, { cwd: codex.cwd, env: codex.home.env })
await host.waitForStdout("the relay to start", /fibers/)
const dsh = await realDsh(codex.relayConfig, { script: codex.script })

try {
  const rows: string[][] = []
  for (let sample = 1, messages = 0; sample <= SAMPLES; sample++) {
    // New conversations keep the hosts' own histories, and so their cost, from growing without end.
    const conversations = [await dsh.open(`Session ${sample}`), await codex.open(`Thread ${sample}`)]
    const ids = await Promise.all(conversations.map(async ({ nativeId }) => (await codex.member(nativeId)).id))
    const traffic = startTraffic(codex, [...ids, "bob"], seeded(sample), `round ${sample}`)
    await sleep((minutes * 60_000) / SAMPLES)
    const { fibers, heapMiB } = JSON.parse(host.stdout().trim().split("\n").at(-1)!)
    const walMiB = statSync(join(codex.relayHome, "journal.sqlite-wal")).size / 2 ** 20
    const footprint = [rssMiB(host.pid), heapMiB, readdirSync(`/proc/${host.pid}/fd`).length, walMiB, fibers]
    await traffic.stopSending().then(traffic.stopReading)
    messages += traffic.sent.length
    rows.push([(minutes * sample) / SAMPLES, messages, ...footprint].map((value) => amount.format(value)))
    console.error(rows.at(-1)?.join("  "))
    codex.model.requests.length = dsh.model.requests.length = 0
  }
  console.log(
    `${table(["Minute", "Messages", "RSS, MiB", "Heap, MiB", "Descriptors", "WAL, MiB", "Fibers"], rows)}\n\n${machine()}`,
  )
} finally {
  await dsh.close()
  await host.stop()
  await codex.close()
}

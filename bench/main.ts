// Measures the built relay beside its baseline. Usage: node bench/main.ts [row names or journal sizes...]
import type { Figure, Row } from "./figure.ts"
import { LARGE, NEW, USUAL } from "./journals.ts"
import { matrix } from "./matrix.ts"
import { machine, report } from "./report.ts"
import { backlog } from "./rows/backlog.ts"
import { companion } from "./rows/companion.ts"
import { idle, sustained } from "./rows/footprint.ts"
import { history } from "./rows/history.ts"
import { acknowledgement, waitingInbox } from "./rows/latency.ts"
import { machines } from "./rows/machines.ts"
import { patch } from "./rows/patch.ts"
import { dshBoot, statusCommand } from "./rows/starts.ts"
import { sends, sendsWithSlowFsync } from "./rows/throughput.ts"
import { wake } from "./rows/wake.ts"

const rows = new Map<string, Row>([
  ["sends", sends],
  ["slow-fsync", sendsWithSlowFsync],
  ["ack", acknowledgement],
  ["inbox", waitingInbox],
  ["wake", wake],
  ["companion", companion],
  ["status", statusCommand],
  ["boot", dshBoot],
  ["history", history],
  ["backlog", backlog],
  ["idle", idle],
  ["sustained", sustained],
  ["patch", patch],
  ["machines", machines],
])

const sizes = [NEW, USUAL, LARGE]
const names = [...rows.keys(), ...sizes.map(({ name }) => name)]

const asked = process.argv.slice(2)
const isAsked = (name: string) => asked.length === 0 || asked.includes(name)
const unknown = asked.filter((name) => !names.includes(name))
if (unknown.length > 0) {
  console.error(`No row is named ${unknown.join(" or ")}. The rows are: ${names.join(", ")}.`)
  process.exit(2)
}

const figures: Figure[] = []
for (const [name, measure] of rows) {
  if (!isAsked(name)) continue
  console.error(`Measuring ${name}`)
  try {
    figures.push(...(await measure()))
  } catch (error) {
    // A broken row fails the run. A missed target does not, because a busy machine can cause one.
    console.error(error)
    figures.push({ name, notMeasured: "the row failed; see its error above" })
    process.exitCode = 1
  }
}
if (figures.length > 0) console.log(`${report(figures)}\n`)
for (const size of sizes) if (isAsked(size.name)) console.log(`${await matrix(size)}\n`)
console.log(machine())

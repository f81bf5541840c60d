// Usage: npm run simulate -- [--schedules N] [--seed FIRST]. It stops at the first schedule that breaks the promise.
import { parseArgs } from "node:util"
import { runSchedule } from "./schedule.ts"

const { values } = parseArgs({
  options: { schedules: { type: "string", default: "1000" }, seed: { type: "string", default: "1" } },
})
const [first, count] = [Number(values.seed), Number(values.schedules)]
const totals = { sent: 0, faults: 0 }

for (let seed = first; seed < first + count; seed++) {
  const { sent, faults, problems } = await runSchedule(seed).catch((error) => ({
    sent: 0,
    faults: 0,
    problems: [String(error.stack)],
  }))
  if (problems.length > 0) {
    console.log(`Seed ${seed} broke the promise:\n${problems.join("\n")}`)
    process.exit(1)
  }
  totals.sent += sent
  totals.faults += faults
  if ((seed - first + 1) % 1000 === 0) console.error(`${seed - first + 1} of ${count}`)
}
console.log(`${count} schedules kept the promise: ${totals.sent} messages, ${totals.faults} injected faults.`)

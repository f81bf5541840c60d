// Usage: npm run simulate -- [--schedules N] [--seed FIRST] [--all]. Without --all it stops at the first that breaks the promise.
import { parseArgs } from "node:util"
import { runSchedule } from "./schedule.ts"

const { values } = parseArgs({
  options: {
    schedules: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    all: { type: "boolean" },
  },
})
const [first, count] = [Number(values.seed), Number(values.schedules)]
const totals = { sent: 0, faults: 0, tasks: 0, answered: 0 }

for (let seed = first; seed < first + count; seed++) {
  const { problems, ...counts } = await runSchedule(seed).catch((error) => ({ problems: [String(error.stack)] }))
  if (problems.length > 0) {
    console.log(`Seed ${seed} broke the promise:\n${problems.join("\n")}`)
    process.exitCode = 1
    if (!values.all) process.exit()
  }
  for (const [name, value] of Object.entries(counts)) totals[name] += value
  if ((seed - first + 1) % 1000 === 0) console.error(`${seed - first + 1} of ${count}`)
}
if (!process.exitCode) {
  console.log(
    `${count} schedules kept the promise: ${totals.sent} messages, ${totals.tasks} tasks and subtasks of which ${totals.answered} were answered, ${totals.faults} injected faults.`,
  )
}

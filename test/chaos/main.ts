// Usage: npm run chaos -- [--kills N] [--seed N] [--postgres]
import { parseArgs } from "node:util"
import { runChaos } from "./chaos.ts"

const { values } = parseArgs({
  options: {
    kills: { type: "string", default: "204" },
    seed: { type: "string", default: "1" },
    postgres: { type: "boolean" },
  },
})
const result = await runChaos({
  kills: Number(values.kills),
  seed: Number(values.seed),
  postgres: values.postgres,
  progress: console.error,
})

console.log(
  `${values.kills} kills and ${result.suspensions} suspensions, under ${result.messages} messages (${result.tasks} tasks and asks, ${result.answers} of them answered)`,
)
console.table(result.verdict)
console.table(
  Object.entries(result.recoveryMs).map(([restarted, samples]) => {
    const sorted = samples.map(Math.round).toSorted((a, b) => a - b)
    return {
      restarted,
      "flowing again, p50 ms": sorted[sorted.length >> 1],
      "max ms": sorted.at(-1),
      "over 2 s": sorted.filter((ms) => ms > 2000).length,
    }
  }),
)
for (const problem of result.problems) console.log(problem)
process.exitCode = Object.values(result.verdict).some((count) => count > 0) ? 1 : 0

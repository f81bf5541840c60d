import { describe, expect, it } from "vitest"
import { projectRoot } from "../support/hosts/paths.ts"
import { simulate, verdictWith } from "./mutants.ts"

describe("the simulation", { timeout: 300_000 }, () => {
  it("keeps the promise through 30 schedules", async () => {
    expect((await simulate(projectRoot, 30)).stdout).toMatch(/^30 schedules kept the promise/)
  })

  it("catches a task that is answered while its work is still open", async () => {
    const verdict = await verdictWith("src/programs/tasks/decideTurn.ts", /(?<=const isWorkOpen = ).*/, "false")
    expect(verdict).toMatch(/wrong answer/)
  })
})

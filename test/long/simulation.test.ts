import { describe, expect, it } from "vitest"
import { simulate, verdictWith } from "../simulation/mutants.ts"
import { projectRoot } from "../support/hosts/paths.ts"

const RECONCILE = "src/programs/delivery/reconcile.ts"
const TURNS = "src/programs/tasks/decideTurn.ts"

describe("the simulation", { timeout: 600_000 }, () => {
  it("keeps the promise through 300 schedules", async () => {
    expect((await simulate(projectRoot, 300)).stdout).toMatch(/^300 schedules kept the promise/)
  })

  it.each([
    ["without the claim's epoch fence", "src/layers/journal/attempts.ts", / AND \$\{fenced\}/, "", /usurped/],
    ["without the wait for a suspended host", RECONCILE, /processes\.exists\(owner\.process\)/, "false", /doubled/],
    ["without the history check", RECONCILE, /yield\* conversation\.find\(attempt\)/, '"absent"', /doubled/],
    ["without the receipt", RECONCILE, /yield\* conversation\.find\(attempt\)/, '"present"', /lost/],
    ["if every pushed task fails", TURNS, /return answer\(heard, text\)/, 'return fail(heard, "No.")', /no answer/],
    ["if a shared turn answers", TURNS, /part === "own" && text !== ""/, 'text !== ""', /wrong answer/],
    ["if a steer's reply replaces the answer", TURNS, /wasSteered \? texts/, "false ? texts", /wrong answer/],
  ])("fails %s", async (_, file, safeguard, replacement, verdict) => {
    expect(await verdictWith(file, safeguard, replacement)).toMatch(verdict)
  })
})

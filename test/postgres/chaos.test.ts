import { expect, it } from "vitest"
import { runChaos } from "../chaos/chaos.ts"

it("loses and doubles nothing while the database restarts and connections are cut", { timeout: 300_000 }, async () => {
  const { verdict, problems, messages } = await runChaos({ kills: 5, seed: 1, postgres: true })
  expect(messages).toBeGreaterThan(20)
  expect({ verdict, problems }).toEqual({
    verdict: { lost: 0, doubled: 0, uncertain: 0, withoutOneOutcome: 0, wrongAnswers: 0 },
    problems: [],
  })
})

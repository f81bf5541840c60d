import { expect, it } from "vitest"
import { runChaos } from "./chaos.ts"

it(
  "loses and doubles nothing, and gives each task its own answer, through a short chaos run on the real hosts",
  { timeout: 300_000 },
  async () => {
    const { verdict, problems, messages, answers } = await runChaos({ kills: 6, seed: 1 })
    expect(messages).toBeGreaterThan(20)
    expect(answers).toBeGreaterThan(0)
    expect({ verdict, problems }).toEqual({
      verdict: { lost: 0, doubled: 0, uncertain: 0, withoutOneOutcome: 0, wrongAnswers: 0 },
      problems: [],
    })
  },
)

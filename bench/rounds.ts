import type { Pair } from "./figure.ts"

export function quantile(samples: readonly number[], share: number): number {
  if (samples.length === 0) throw new Error("no samples to take a quantile of")
  return Float64Array.from(samples).sort()[Math.ceil(samples.length * share) - 1]!
}

export const median = (samples: readonly number[]): number => quantile(samples, 0.5)

export async function timed<T>(call: () => Promise<T>) {
  const startedAt = performance.now()
  const result = await call()
  return { result, startedAt, tookMs: performance.now() - startedAt }
}

export async function p50Ms(call: () => Promise<unknown>, calls: number): Promise<number> {
  const times: number[] = []
  while (times.length < calls) times.push((await timed(call)).tookMs)
  return median(times)
}

export const medians = <T>(samples: Pair<T[]>, valueOf: (sample: T) => number): Pair<number> => ({
  relay: median(samples.relay.map(valueOf)),
  baseline: median(samples.baseline.map(valueOf)),
})

/** Runs the sides in turn and swaps their order each round, so that noise and drift fall on both alike. */
export async function interleave<T>(
  measure: (side: keyof Pair<T>) => Promise<T>,
  { rounds = 7, warmUps = 2 } = {},
): Promise<Pair<T[]>> {
  const samples: Pair<T[]> = { relay: [], baseline: [] }
  for (let round = -warmUps; round < rounds; round++) {
    for (const side of round % 2 === 0 ? (["relay", "baseline"] as const) : (["baseline", "relay"] as const)) {
      const sample = await measure(side)
      if (round >= 0) samples[side].push(sample)
    }
  }
  return samples
}

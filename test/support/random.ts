export type Random = ReturnType<typeof seeded>

/** A small, fast generator (mulberry32), so that a failing case can be run again from its seed. */
export function seeded(seed: number) {
  let state = seed >>> 0
  const next = (): number => {
    state = (state + 0x6d2b79f5) >>> 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
  const below = (limit: number): number => Math.floor(next() * limit)
  const pick = <T>(choices: readonly T[]): T => choices[below(choices.length)] as T
  return {
    next,
    below,
    pick,
    chance: (probability: number): boolean => next() < probability,
    text: (pieces: readonly string[], most: number): string =>
      Array.from({ length: 1 + below(most) }, () => pick(pieces)).join(""),
  }
}

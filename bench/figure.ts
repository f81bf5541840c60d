export interface Pair<T> {
  relay: T
  baseline: T
}

/** A bound on relay / baseline. */
export type Target = { atLeast: number } | { atMost: number }

export interface Measured extends Pair<number> {
  name: string
  unit: string
  target?: Target
}

/** A figure that has a bound of its own, and no baseline. */
export interface Bounded {
  name: string
  unit: string
  relay: number
  limit: number
}

export type Figure = Measured | Bounded | { name: string; notMeasured: string }

/** Starts what it needs, measures it and stops it. */
export type Row = () => Promise<Figure[]>

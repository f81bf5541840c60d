import { useEffect, useState } from "react"

const POLL_MS = 1000
const SLOWEST_POLL_MS = 10_000

/** Inside DSH a query runs on its event loop, so a slow one is repeated less often. */
const pauseAfter = (tookMs: number): number => Math.min(Math.max(POLL_MS, 5 * tookMs), SLOWEST_POLL_MS)

export interface Polled<A> {
  /** The latest answer. It outlasts a failure, so that the page does not empty. */
  readonly value?: A | undefined
  readonly error?: unknown
  /** The answer is still that of an earlier `load`. */
  readonly isOutdated: boolean
}

/** Asks again after each answer while the page is visible, and at once when `load` or `revision` changes. */
export const usePolled = <A>(load: () => Promise<A>, revision: number): Polled<A> => {
  const [polled, setPolled] = useState<{ value?: A; error?: unknown; source?: typeof load }>({})
  useEffect(() => {
    let isCurrent = true
    let timer: number | undefined
    const poll = async (): Promise<void> => {
      const start = performance.now()
      if (!document.hidden) {
        const outcome = await load().then(
          (value) => ({ value, error: undefined }),
          (error: unknown) => ({ error }),
        )
        if (!isCurrent) return
        setPolled((last) => ({ ...last, ...outcome, source: load }))
      }
      timer = window.setTimeout(poll, pauseAfter(performance.now() - start))
    }
    void poll()
    return () => {
      isCurrent = false
      clearTimeout(timer)
    }
  }, [load, revision])
  return { value: polled.value, error: polled.error, isOutdated: polled.source !== load }
}

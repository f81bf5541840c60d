import { useEffect, useState } from "react"

const POLL_MS = 1000
const TYPING_PAUSE_MS = 200

export interface Polled<A> {
  /** The latest answer. It outlasts a failure, so that the page does not empty. */
  readonly value?: A | undefined
  readonly error?: unknown
}

/** Asks again a second after each answer while the page is visible, and at once when `load` or `revision` changes. */
export const usePolled = <A>(load: () => Promise<A>, revision: number): Polled<A> => {
  const [polled, setPolled] = useState<Polled<A>>({})
  useEffect(() => {
    let isCurrent = true
    let timer: number | undefined
    const poll = async (): Promise<void> => {
      if (!document.hidden) {
        const outcome = await load().then(
          (value) => ({ value, error: undefined }),
          (error: unknown) => ({ error }),
        )
        if (!isCurrent) return
        setPolled((last) => ({ ...last, ...outcome }))
      }
      timer = window.setTimeout(poll, POLL_MS)
    }
    void poll()
    return () => {
      isCurrent = false
      clearTimeout(timer)
    }
  }, [load, revision])
  return polled
}

/** A search box's text once the typing pauses. */
export const useQuery = (typed: string): string | undefined => {
  const [query, setQuery] = useState(typed)
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed])
  return query.trim() || undefined
}

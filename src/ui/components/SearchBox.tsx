import { type ReactElement, useEffect, useState } from "react"

const TYPING_PAUSE_MS = 200

/** Reports its text once the typing pauses. */
export const SearchBox = ({
  label,
  onQuery,
}: {
  label: string
  onQuery: (query: string | undefined) => void
}): ReactElement => {
  const [typed, setTyped] = useState("")
  useEffect(() => {
    const timer = setTimeout(() => onQuery(typed.trim() || undefined), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed, onQuery])
  return (
    <input
      type="search"
      maxLength={512}
      aria-label={label}
      placeholder={label}
      value={typed}
      onChange={(event) => setTyped(event.target.value)}
    />
  )
}

import type { ReactNode } from "react"
import { Refusal } from "../call.ts"
import { useText } from "../text/index.ts"

export const Problem = ({ error, onDismiss }: { error: unknown; onDismiss?: () => void }): ReactNode => {
  const text = useText()
  if (error === undefined) return null
  return (
    <p className="notice" data-tone="bad" role="alert">
      {error instanceof Refusal ? error.message : text.unreachable}
      {onDismiss && <button onClick={onDismiss}>{text.dismiss}</button>}
    </p>
  )
}

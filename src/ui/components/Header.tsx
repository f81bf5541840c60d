import type { ReactElement, ReactNode } from "react"
import type { Status } from "../../services/Status.ts"
import { useSession } from "../session.ts"
import { useText } from "../text/index.ts"
import { Logo } from "./Frame.tsx"
import { Icon } from "./Icon.tsx"

const codexTone = { connected: "good", waiting: "plain", unauthenticated: "warn" }

export const Header = ({ status, children }: { status: Status | undefined; children: ReactNode }): ReactElement => {
  const text = useText()
  const { call, act } = useSession()
  return (
    <header className="top">
      <h1>
        <Logo />
        {text.title}
      </h1>
      {status && (
        <div className="health">
          <span className="lamp" data-tone={status.bridgeUrl ? "good" : "warn"} title={status.bridgeUrl}>
            {status.bridgeUrl ? text.relayUp : text.relayDown}
          </span>
          <span className="lamp" data-tone={codexTone[status.codex.state]} title={status.codex.reason}>
            {text.codex[status.codex.state]}
          </span>
        </div>
      )}
      <div className="controls">
        {status && (
          <button onClick={() => act(() => call(status.paused ? "resume" : "pause", {}))}>
            <Icon name={status.paused ? "play" : "pause"} />
            {status.paused ? text.resumeAll : text.pauseAll}
          </button>
        )}
        {children}
      </div>
    </header>
  )
}

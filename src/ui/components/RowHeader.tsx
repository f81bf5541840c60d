import type { ReactElement, ReactNode } from "react"
import type { Message } from "../../services/Message.ts"
import { formatTime, useText } from "../text/index.ts"
import { Icon } from "./Icon.tsx"
import { MemberName } from "./MemberName.tsx"

interface Props {
  readonly of: Pick<Message, "id" | "from" | "to" | "createdAt">
  readonly state: string
  readonly tone: string
  /** Tags, shown after the recipient. */
  readonly children?: ReactNode
}

/** The first line of a message or a task. */
export const RowHeader = ({ of: { id, from, to, createdAt }, state, tone, children }: Props): ReactElement => {
  const text = useText()
  return (
    <header>
      <MemberName id={from} />
      <span className="hint" role="img" aria-label={text.to}>
        <Icon name="arrow" />
      </span>
      <MemberName id={to} />
      {children}
      <span className="outcome">
        <span className="lamp" data-tone={tone}>
          {state}
        </span>
        <time dateTime={createdAt} title={`${createdAt}\n${id}`}>
          {formatTime(text, createdAt)}
        </time>
      </span>
    </header>
  )
}

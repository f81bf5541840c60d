import { type ReactElement, useState } from "react"
import type { Message } from "../../services/Message.ts"
import { useSession } from "../session.ts"
import { revealed, useText } from "../text/index.ts"
import { Icon } from "./Icon.tsx"
import { isOperator } from "./MemberName.tsx"
import { RowHeader } from "./RowHeader.tsx"

/** A body may be a quarter of a megabyte, and a page has fifty. */
const previewOf = (body: string): string => body.slice(0, 600).split("\n", 8).join("\n")

const stateTone = {
  queued: "warn",
  delivering: "busy",
  accepted: "good",
  uncertain: "bad",
  discarded: "plain",
  expired: "plain",
}
const kindTone = { task: "busy", progress: "plain", complete: "good", failed: "bad" }
const resolutions = ["accepted", "queued", "discarded"] as const

interface Props {
  readonly message: Message
  readonly onReply: (message: Message) => void
  readonly onTask: ((taskId: string) => void) | undefined
}

const Actions = ({ message, onReply, onTask }: Props): ReactElement => {
  const text = useText()
  const { call, act } = useSession()
  const { id, state, taskId } = message
  const isRunningTask = message.kind === "task" && !message.outcome && (state === "accepted" || state === "delivering")
  const action = (label: string, run: () => unknown): ReactElement => (
    <button key={label} className="quiet" onClick={run}>
      {label}
    </button>
  )
  return (
    <div className="controls">
      {state === "uncertain" &&
        resolutions.map((as) => action(text.resolveAs[as], () => act(() => call("resolve", { ids: [id], state: as }))))}
      {state === "queued" &&
        (isOperator(message.to)
          ? action(text.markRead, () => act(() => call("inbox", { limit: 1000 })))
          : action(text.discard, () => act(() => call("discard", { ids: [id] }))))}
      {isRunningTask && action(text.cancelTask, () => act(() => call("cancel", { id })))}
      {taskId && onTask && action(text.wholeTask, () => onTask(taskId))}
      {isOperator(message.to) && action(text.reply, () => onReply(message))}
    </div>
  )
}

export const MessageRow = (props: Props): ReactElement => {
  const text = useText()
  const [isOpen, setIsOpen] = useState(false)
  const { body, kind, state, held, discarded, automatic, waitingFor } = props.message
  const preview = previewOf(body)
  const isLong = preview.length < body.trimEnd().length
  const fate = discarded && [text.discardedBy(discarded.by), discarded.reason].filter(Boolean).join(": ")
  const why = held ? text.heldBecause[held] : waitingFor ? (text.reasons.get(waitingFor) ?? waitingFor) : fate
  return (
    <li className="message">
      <RowHeader of={props.message} state={held ? text.held : text.state[state]} tone={stateTone[state]}>
        {kind !== "message" && (
          <span className="tag" data-tone={kindTone[kind]}>
            {text.kind[kind]}
          </span>
        )}
        {automatic && <span className="tag">{text.automatic}</span>}
      </RowHeader>
      <div className="content">
        <p className="body">
          {revealed(isOpen || !isLong ? body : `${preview}…`)}
          {isLong && (
            <button className="quiet" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
              {isOpen ? text.showLess : text.showAll}
            </button>
          )}
        </p>
        {why && (
          <p className="why">
            <Icon name="clock" />
            {revealed(why)}
          </p>
        )}
      </div>
      <Actions {...props} />
    </li>
  )
}

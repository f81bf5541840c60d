import { type ReactElement, type ReactNode, useCallback, useState } from "react"
import type { Task } from "../../services/Task.ts"
import { usePolled } from "../polling.ts"
import { useSession } from "../session.ts"
import { revealed, useText } from "../text/index.ts"
import { Icon } from "./Icon.tsx"
import { RowHeader } from "./RowHeader.tsx"

const TASKS_SHOWN = 50

const stateTone = {
  queued: "warn",
  working: "busy",
  waiting: "plain",
  needs_input: "bad",
  answered: "good",
  failed: "bad",
  cancelled: "plain",
}

const TaskRow = ({ task }: { task: Task }): ReactElement => {
  const text = useText()
  const { state, summary, question, reason = "" } = task
  return (
    <li className="card task">
      <RowHeader of={task} state={text.taskState[state]} tone={stateTone[state]} />
      <p>{revealed(summary)}</p>
      <p className="why">
        <Icon name="clock" />
        {revealed(question ? text.asks(question.body.slice(0, 300)) : (text.reasons.get(reason) ?? reason))}
      </p>
    </li>
  )
}

const TaskList = (): ReactElement => {
  const { call, revision } = useSession()
  const load = useCallback(() => call("tasks", { limit: TASKS_SHOWN }), [call])
  return (
    <ol>
      {usePolled(load, revision).value?.tasks.map((task) => (
        <TaskRow key={task.id} task={task} />
      ))}
    </ol>
  )
}

/** The list is closed at first, so that tasks which come and go do not move the mail below it. */
export const OpenTasks = ({ count }: { count: number }): ReactNode => {
  const text = useText()
  const [isOpen, setIsOpen] = useState(false)
  return (
    <details className="tasks" onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>
        {text.openTasks} · {count.toLocaleString(text.locale)}
      </summary>
      {isOpen && <TaskList />}
    </details>
  )
}

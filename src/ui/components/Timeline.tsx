import { type ReactElement, type ReactNode, useCallback, useEffect, useRef, useState } from "react"
import type { Counts, Message, State } from "../../services/Message.ts"
import { usePolled } from "../polling.ts"
import { Refusal } from "../call.ts"
import { useSession } from "../session.ts"
import { useText } from "../text/index.ts"
import { threadsOf } from "../threads.ts"
import { Icon } from "./Icon.tsx"
import { MessageRow } from "./MessageRow.tsx"
import { Problem } from "./Problem.tsx"
import { SearchBox } from "./SearchBox.tsx"

const PAGE_SIZE = 50

const StateFilter = ({
  counts,
  state,
  onState,
}: {
  counts: Counts
  state: State | undefined
  onState: (state: State | undefined) => void
}): ReactElement => {
  const text = useText()
  const states = Object.keys(text.state) as Array<State>
  const total = states.reduce((sum, each) => sum + counts[each], 0)
  return (
    <div className="chips" role="group" aria-label={text.byState}>
      {[undefined, ...states.filter((each) => counts[each] > 0 || each === state)].map((each) => (
        <button key={each ?? "all"} aria-pressed={each === state} onClick={() => onState(each)}>
          {each ? text.state[each] : text.all}{" "}
          <small>{(each ? counts[each] : total).toLocaleString(text.locale)}</small>
        </button>
      ))}
    </div>
  )
}

interface Props {
  readonly counts: Counts
  readonly member: string | undefined
  readonly onReply: (message: Message) => void
  /** Shown above the messages. */
  readonly children: ReactNode
}

export const Timeline = ({ counts, member, onReply, children }: Props): ReactElement => {
  const text = useText()
  const { call, revision } = useSession()
  const [query, setQuery] = useState<string>()
  const [state, setState] = useState<State>()
  const [taskId, setTaskId] = useState<string>()

  // The cursors lead to the page that is shown, and hold only for the filter that gave them.
  const filter = JSON.stringify([query, member, state, taskId])
  const [paging, setPaging] = useState({ filter, cursors: [] as Array<string> })
  if (paging.filter !== filter) setPaging({ filter, cursors: [] })
  const { cursors } = paging
  const before = cursors.at(-1)

  const load = useCallback(
    () => call("history", { query, with: member, state, taskId, before, limit: PAGE_SIZE }),
    [call, query, member, state, taskId, before],
  )
  const { value: page, error, isOutdated } = usePolled(load, revision)
  const older = page?.before

  const scroller = useRef<HTMLDivElement>(null)
  useEffect(() => {
    scroller.current?.scrollTo(0, 0)
  }, [load])

  return (
    <>
      <div className="filters">
        <SearchBox label={text.search} onQuery={setQuery} />
        <StateFilter counts={counts} state={state} onState={setState} />
        {taskId && (
          <button autoFocus title={text.clearFilter} onClick={() => setTaskId(undefined)}>
            {text.kind.task} <small>{taskId}</small>
            <Icon name="close" />
          </button>
        )}
      </div>
      <Problem error={error instanceof Refusal ? error : undefined} />
      <div className="timeline" ref={scroller}>
        {children}
        <section aria-label={text.messages} aria-busy={isOutdated}>
          <h2>{text.messages}</h2>
          {threadsOf(page?.messages ?? []).map(({ key, messages }) => (
            <ol key={key} className="card thread">
              {messages.map((message, index) => (
                <MessageRow
                  key={message.id}
                  message={message}
                  onReply={onReply}
                  onTask={index === 0 && taskId === undefined ? setTaskId : undefined}
                />
              ))}
            </ol>
          ))}
          {page?.messages.length === 0 && (
            <p className="empty">{(query ?? member ?? state ?? taskId ?? before) ? text.noMatch : text.noMail}</p>
          )}
          {(before ?? older) && (
            <div className="pages">
              <button
                disabled={before === undefined}
                onClick={() => setPaging({ filter, cursors: cursors.slice(0, -1) })}
              >
                {text.newer}
              </button>
              <button
                disabled={older === undefined}
                onClick={() => older && older !== before && setPaging({ filter, cursors: [...cursors, older] })}
              >
                {text.older}
              </button>
            </div>
          )}
        </section>
      </div>
    </>
  )
}

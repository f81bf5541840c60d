import {
  type FormEvent,
  type KeyboardEvent,
  type ReactElement,
  useEffect,
  useId,
  useMemo,
  useRef,
  useState,
} from "react"
import type { Kind, Message, Mode } from "../../services/Message.ts"
import { useSession } from "../session.ts"
import { revealed, useText } from "../text/index.ts"
import { Icon } from "./Icon.tsx"
import { nameOf } from "./MemberName.tsx"

export interface Address {
  readonly to: string
  readonly replyTo?: Message
}

interface ChoiceProps<A extends string> {
  readonly label: string
  readonly names: Partial<Record<A, string>>
  readonly value: A
  readonly onChange: (value: A) => void
}

const Choice = <A extends string>({ label, names, value, onChange }: ChoiceProps<A>): ReactElement => (
  <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value as A)}>
    {(Object.keys(names) as Array<A>).map((option) => (
      <option key={option} value={option}>
        {names[option]}
      </option>
    ))}
  </select>
)

const submitOnCtrlEnter = (event: KeyboardEvent<HTMLTextAreaElement>): void => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit()
}

export const Composer = ({
  address: { to, replyTo },
  onAddress,
}: {
  address: Address
  onAddress: (address: Address) => void
}): ReactElement => {
  const text = useText()
  const { call, act, members } = useSession()
  const [body, setBody] = useState("")
  const [kind, setKind] = useState<Kind>("message")
  const [mode, setMode] = useState<Mode>("followup")
  const recipients = useId()
  const editor = useRef<HTMLTextAreaElement>(null)
  useEffect(() => replyTo && editor.current?.focus(), [replyTo])

  // One draft has one requestId, so a double click or a retry after a lost answer sends it once.
  const draft = useMemo(
    () => ({ to, body, kind, mode, replyTo: replyTo?.id, requestId: crypto.randomUUID() }),
    [to, body, kind, mode, replyTo],
  )
  const submit = async (event: FormEvent): Promise<void> => {
    event.preventDefault()
    if (!(await act(() => call("send", draft)))) return
    setBody((typed) => (typed === draft.body ? "" : typed))
    if (replyTo) onAddress({ to })
  }

  return (
    <form className="composer card" aria-label={text.compose} onSubmit={submit}>
      {replyTo && (
        <p className="replying hint">
          <span>
            {text.replyingTo} “{revealed(replyTo.body.slice(0, 200))}”
          </span>
          <button type="button" className="quiet" aria-label={text.dropReply} onClick={() => onAddress({ to })}>
            <Icon name="close" />
          </button>
        </p>
      )}
      <textarea
        ref={editor}
        required
        rows={1}
        aria-label={text.body}
        placeholder={text.bodyHint}
        value={body}
        onChange={(event) => setBody(event.target.value)}
        onKeyDown={submitOnCtrlEnter}
      />
      <footer>
        <input
          required
          list={recipients}
          aria-label={text.recipient}
          placeholder={text.recipient}
          value={to}
          onChange={(event) => onAddress({ to: event.target.value })}
        />
        <datalist id={recipients}>
          {[...members.values()].map((member) => (
            <option key={member.id} value={member.id} label={nameOf(member)} />
          ))}
          <option value="@all" />
        </datalist>
        <Choice<Kind>
          label={text.kindLabel}
          names={{ message: text.kind.message, task: text.kind.task }}
          value={kind}
          onChange={setKind}
        />
        <Choice<Mode> label={text.modeLabel} names={text.mode} value={mode} onChange={setMode} />
        <button className="primary">{text.send}</button>
      </footer>
    </form>
  )
}

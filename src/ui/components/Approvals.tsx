import { type MouseEvent, type ReactElement, type ReactNode, useId, useState } from "react"
import type { Approval, Question } from "../../services/Approval.ts"
import { useSession } from "../session.ts"
import { formatTime, revealed, useText } from "../text/index.ts"
import { MemberName } from "./MemberName.tsx"

const Answer = ({ question, onAnswer }: { question: Question; onAnswer: (answer: string) => void }): ReactElement => {
  const options = useId()
  return (
    <label>
      {revealed(question.question)}
      <input list={options} onChange={(event) => onAnswer(event.target.value)} />
      <datalist id={options}>
        {question.options.map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </label>
  )
}

const ApprovalCard = ({ approval }: { approval: Approval }): ReactElement => {
  const text = useText()
  const { call, act, members } = useSession()
  const [answers, setAnswers] = useState<Record<string, string>>()
  const { id, kind, detail, cwd, expiresAt } = approval
  const member = members.get(approval.member)
  const isUnanswered = kind === "user-input" && approval.questions.some((question) => !answers?.[question.id])
  const decide = (click: MouseEvent, decision: "allow" | "decline"): void => {
    // The second half of a double click would land on the request that has moved up into this one's place.
    if (click.detail <= 1) void act(() => call("decide", { id, decision, answers }))
  }
  return (
    <article className="card approval">
      <header>
        <MemberName id={approval.member} />
        {text.wish[kind]}
      </header>
      {kind === "consent" && (
        <p className="hint">{member ? text.consent[member.policy ? "policy" : "sandbox"] : approval.summary}</p>
      )}
      {detail && <pre tabIndex={0}>{revealed(detail)}</pre>}
      {approval.questions.map((question) => (
        <Answer
          key={question.id}
          question={question}
          onAnswer={(answer) => setAnswers({ ...answers, [question.id]: answer })}
        />
      ))}
      <footer>
        <span className="hint">{text.causedBy}</span>
        <MemberName id={approval.from} />
        {cwd && <span className="hint">{revealed(cwd)}</span>}
        {expiresAt && <span className="hint">{text.declinedAt(formatTime(text, expiresAt))}</span>}
        <div className="controls">
          <button onClick={(click) => decide(click, "decline")}>{text.decline}</button>
          <button className="primary" disabled={isUnanswered} onClick={(click) => decide(click, "allow")}>
            {text.allow}
          </button>
        </div>
      </footer>
    </article>
  )
}

/** Oldest first, so that a new request never slides under a pointer that is about to allow another. */
export const Approvals = ({ approvals }: { approvals: ReadonlyArray<Approval> }): ReactNode => {
  const text = useText()
  if (approvals.length === 0) return null
  return (
    <section aria-label={text.approvals}>
      <h2 role="status">
        {text.approvals} · {approvals.length}
      </h2>
      {approvals
        .toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))
        .map((approval) => (
          <ApprovalCard key={approval.id} approval={approval} />
        ))}
    </section>
  )
}

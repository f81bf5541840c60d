import { type ReactElement, type ReactNode, useCallback, useRef, useState } from "react"
import type { Message } from "../../services/Message.ts"
import type { Status } from "../../services/Status.ts"
import type { Call } from "../call.ts"
import { usePolled } from "../polling.ts"
import { type Session, SessionContext } from "../session.ts"
import { useText } from "../text/index.ts"
import { Approvals } from "./Approvals.tsx"
import { type Address, Composer } from "./Composer.tsx"
import { Header } from "./Header.tsx"
import { Members } from "./Members.tsx"
import { OpenTasks } from "./OpenTasks.tsx"
import { Problem } from "./Problem.tsx"
import { Timeline } from "./Timeline.tsx"

const MEMBERS_SHOWN = 200
const APPROVALS_SHOWN = 20

/** `children` are the controls that belong to the place where it is shown. */
export const Dashboard = ({ call, children }: { call: Call; children: ReactNode }): ReactElement => {
  const text = useText()
  const [revision, setRevision] = useState(0)
  const [failure, setFailure] = useState<unknown>()
  const [selected, setSelected] = useState<string>()
  const [address, setAddress] = useState<Address>({ to: "" })
  const mail = useRef<HTMLDivElement>(null)

  const loadOverview = useCallback(async () => {
    const [status, roster, { approvals }] = await Promise.all([
      call("status", {}),
      call("members", { limit: MEMBERS_SHOWN }),
      call("approvals", { limit: APPROVALS_SHOWN }),
    ])
    return { status: status as Status, roster, approvals }
  }, [call])
  const { value: overview, error } = usePolled(loadOverview, revision)

  const act: Session["act"] = async (change) => {
    const problem = await change().then(
      () => undefined,
      (error: unknown) => error,
    )
    setFailure(problem)
    setRevision((last) => last + 1)
    return problem === undefined
  }
  const select = (member: string | undefined): void => {
    setSelected(member)
    if (member !== undefined) setAddress({ to: member })
  }
  const reply = (message: Message): void => setAddress({ to: message.from, replyTo: message })
  const members = new Map(overview?.roster.members.map((member) => [member.id, member]))

  return (
    <SessionContext.Provider value={{ call, act, revision, members }}>
      <Header status={error === undefined ? overview?.status : undefined}>{children}</Header>
      <Problem error={error} />
      {overview?.status.paused && (
        <p className="notice" data-tone="warn" role="status">
          {text.allPaused}
        </p>
      )}
      {overview?.status.warnings.map((warning) => (
        <p key={warning} className="notice" data-tone="warn">
          {warning}
        </p>
      ))}
      {overview && (
        <div className="columns">
          <button className="skip" onClick={() => mail.current?.querySelector("input")?.focus()}>
            {text.skipMembers}
          </button>
          <Members roster={overview.roster} selected={selected} onSelect={select} />
          <div className="mail" ref={mail}>
            <Timeline counts={overview.status.counts} member={selected} onReply={reply}>
              <Approvals approvals={overview.approvals} />
              <OpenTasks count={overview.status.openTasks} />
            </Timeline>
            <Problem error={failure} onDismiss={() => setFailure(undefined)} />
            <Composer address={address} onAddress={setAddress} />
          </div>
        </div>
      )}
    </SessionContext.Provider>
  )
}

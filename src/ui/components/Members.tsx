import { type ReactElement, useCallback, useState } from "react"
import type { Member } from "../../services/Member.ts"
import type { Result } from "../../services/Operations.ts"
import { usePolled } from "../polling.ts"
import { useSession } from "../session.ts"
import { useText } from "../text/index.ts"
import { Icon } from "./Icon.tsx"
import { Avatar, nameOf } from "./MemberName.tsx"
import { SearchBox } from "./SearchBox.tsx"

const presenceTone = { idle: "good", running: "busy", unloaded: "plain", unreachable: "bad" }

interface Selection {
  readonly selected: string | undefined
  readonly onSelect: (member: string | undefined) => void
}

const MemberRow = ({ member, selected, onSelect }: Selection & { member: Member }): ReactElement => {
  const text = useText()
  const { call, act } = useSession()
  const { id, paused, presence } = member
  const name = nameOf(member)
  const toggle = paused ? "resume" : "pause"
  return (
    <li>
      <button
        className="member"
        aria-pressed={id === selected}
        title={[id, member.cwd].join("\n").trim()}
        onClick={() => onSelect(id)}
      >
        <Avatar member={member} name={name} />
        <bdi>{name}</bdi>
        <small className="lamp" data-tone={paused ? "warn" : presenceTone[presence]}>
          {paused ? text.paused : text.presence[presence]} · {text.harness[member.harness]}
          {member.machine && ` · ${member.machine}`}
        </small>
      </button>
      {member.delivery === "push" && (
        <button
          className="quiet"
          aria-label={`${text[toggle]} ${name}`}
          title={text[toggle]}
          onClick={() => act(() => call(toggle, { member: id }))}
        >
          <Icon name={paused ? "play" : "pause"} />
        </button>
      )}
    </li>
  )
}

export const Members = ({ roster, ...selection }: Selection & { roster: Result<"members"> }): ReactElement => {
  const text = useText()
  const { call, revision } = useSession()
  const [query, setQuery] = useState<string>()
  const search = useCallback(async () => (query === undefined ? undefined : call("members", { query })), [call, query])
  const { members, more } = usePolled(search, revision).value ?? roster
  return (
    <nav className="members" aria-label={text.members}>
      <SearchBox label={text.findMember} onQuery={setQuery} />
      <ul>
        <li>
          <button
            className="member everyone"
            aria-pressed={selection.selected === undefined}
            onClick={() => selection.onSelect(undefined)}
          >
            {text.everyone}
          </button>
        </li>
        {members.map((member) => (
          <MemberRow key={member.id} member={member} {...selection} />
        ))}
        {members.length === 0 && <li className="hint">{text.noMembers}</li>}
        {more && <li className="hint">{text.moreMembers}</li>}
      </ul>
    </nav>
  )
}

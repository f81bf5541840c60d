import type { ReactElement } from "react"
import type { Member, OPERATOR } from "../../services/Member.ts"
import { useSession } from "../session.ts"
import { revealed, useText } from "../text/index.ts"

const operator: typeof OPERATOR = "operator"

export const isOperator = (id: string): boolean => id === operator

export const nameOf = ({ title, alias }: Member): string => revealed(title ?? alias)

export const Avatar = ({ member, name }: { member: Member | undefined; name: string }): ReactElement => (
  <span className="avatar" data-harness={member?.harness} aria-hidden>
    {/[\p{L}\p{N}]/u.exec(name)?.[0].toUpperCase()}
  </span>
)

/** An agent can choose its title, so the id stands beside it. */
export const MemberName = ({ id }: { id: string }): ReactElement => {
  const text = useText()
  const member = useSession().members.get(id)
  const name = isOperator(id) ? text.you : member ? nameOf(member) : id
  return (
    <span className="name">
      <Avatar member={member} name={name} />
      <bdi>{name}</bdi>
      {name !== id && <small>{id}</small>}
    </span>
  )
}

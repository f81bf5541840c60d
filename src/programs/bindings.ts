import { isPerMachine, type MemberRecord, OPERATOR, OWN_THREAD } from "../services/Member.ts"
import type { Roster, RosterEdit } from "../services/Roster.ts"
import { fold } from "./names.ts"

export interface Binding {
  readonly id: string
  readonly tokenHash: string
}

const REPLACED =
  "Its token was replaced, and the new holder does not get the old one's mail. Restore the old token, or send again."
export const REVOKED = "Its token was revoked."
const UNLISTED = "It is no longer in externalMembers. List it again to let it read its mail."

/**
 * A token binds one generation of a member. Another token starts the next generation,
 * and an earlier token brings its own generation back, with the mail that waited for it, unless it was revoked.
 */
export const bind = (
  roster: Roster,
  { id, tokenHash }: Binding,
  origin: "config" | "operator",
  now: number,
): Array<RosterEdit> => {
  // With the same id and token, it is one member that reads its mail from several machines.
  const isTwin = (member: MemberRecord): boolean =>
    member.tokenHash === tokenHash && member.gone !== REPLACED && !isPerMachine(id) && fold(member.ownId) === fold(id)
  const generations = roster.members.filter((member) => (member.remote ? isTwin(member) : fold(member.id) === fold(id)))
  const current = generations.find((member) => member.gone === null && !member.remote)
  const own = generations.find((member) => member.tokenHash === tokenHash)
  if (own !== undefined && ((own.gone === null && (current ?? own) === own) || own.gone === REVOKED)) return []
  const generation = Math.max(0, ...generations.map((member) => member.generation)) + 1
  const kept = current && { alias: current.alias, policy: current.policy }
  return [
    ...(current ? [{ key: current.key, set: { gone: REPLACED } }] : []),
    own
      ? { key: own.key, set: { gone: null, origin } }
      : { add: { ...kept, id, generation, harness: "external", delivery: "pull", origin, tokenHash, activeAt: now } },
  ]
}

/** The other member whose token this is for good. One that the configuration lists may pass its token to a new id. */
export const rivalOf = (roster: Roster, { id, tokenHash }: Binding): MemberRecord | undefined =>
  roster.members.find(
    (member) =>
      member.tokenHash === tokenHash &&
      fold(member.ownId) !== fold(id) &&
      (member.gone === REVOKED || (member.gone === null && member.origin === "operator")),
  )

/** The members that the relay itself provides. Their mail does not depend on who holds their token files. */
export const bindBuiltIn = (
  roster: Roster,
  tokenHashes: { readonly operator: string; readonly codex: string },
  now: number,
): Array<RosterEdit> =>
  (
    [
      { id: OPERATOR, harness: "external", delivery: "pull", tokenHash: tokenHashes.operator },
      { id: OWN_THREAD, harness: "codex", delivery: "push", presence: "unloaded", tokenHash: tokenHashes.codex },
    ] as const
  ).flatMap((wanted): Array<RosterEdit> => {
    const member = roster.byId(wanted.id)
    if (member === undefined) return [{ add: { ...wanted, origin: "relay", activeAt: now } }]
    return member.tokenHash === wanted.tokenHash ? [] : [{ key: member.key, set: { tokenHash: wanted.tokenHash } }]
  })

/** Removing a member from the configuration ends its token, unless another running host still lists it. */
export const unlist = (roster: Roster, isListed: (member: MemberRecord) => boolean): Array<RosterEdit> =>
  roster.members
    .filter((member) => member.origin === "config" && !member.remote && member.gone === null && !isListed(member))
    .map((member) => ({ key: member.key, set: { gone: UNLISTED } }))

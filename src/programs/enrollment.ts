import type { Harness, Sighting } from "../services/Harness.ts"
import type { HarnessName, MemberRecord } from "../services/Member.ts"
import type { RosterEdit } from "../services/Roster.ts"
import { digest } from "./ids.ts"
import type { World } from "./presence.ts"

const ID_HEX_DIGITS = 8
const MAX_TITLE_LENGTH = 200

/** Codex's ids start with a timestamp, so their digits come from the end. A clash lengthens the id. */
export const conversationId = (harness: HarnessName, nativeId: string, isTaken: (id: string) => boolean): string => {
  const uuid = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/i.exec(nativeId)?.[0].replaceAll("-", "").toLowerCase() ?? ""
  const hex = harness === "codex" ? digest(nativeId) + uuid : uuid + digest(nativeId)
  for (let length = ID_HEX_DIGITS; ; length += 2) {
    const id = `${harness}-${harness === "codex" ? hex.slice(-length) : hex.slice(0, length)}`
    if (!isTaken(id)) return id
  }
}

const cleanTitle = (title: string | undefined): string | undefined =>
  title
    ?.replace(/[\p{Cc}\s]+/gu, " ")
    .trim()
    .slice(0, MAX_TITLE_LENGTH)
    .toWellFormed() || undefined

export const isHeldElsewhere = ({ processes }: Pick<World, "processes">, { holder }: MemberRecord): boolean =>
  holder !== null && holder !== processes.self && processes.exists(holder)

export const sightedMember = (
  { roster }: Pick<World, "roster">,
  harness: Harness,
  { memberId, nativeId }: Sighting,
): MemberRecord | undefined => {
  const member = memberId ? roster.byId(memberId) : roster.byNativeId(harness.name, nativeId)
  return member?.remote ? undefined : member
}

/** The edits that bring the roster in line with what a harness has seen. */
export const enroll = (world: World, harness: Harness, sightings: Iterable<Sighting>): Array<RosterEdit> => {
  const added = new Set<string>()
  const edits: Array<RosterEdit> = []
  for (const sighting of sightings) {
    const { nativeId, presence, cwd, access, gone, activeAt, promptedAt, openedAt, woken } = sighting
    const holder = presence === "unloaded" ? null : world.processes.self
    const seen = {
      ...({ delivery: "push", nativeId, presence, cwd, access, gone, activeAt, promptedAt, openedAt } as const),
      woken: presence === "unloaded" ? 0 : woken,
      title: cleanTitle(sighting.title),
      site: harness.site,
      holder: harness.site === undefined || presence === undefined ? undefined : holder,
    }
    const member = sightedMember(world, harness, sighting)
    if (member === undefined) {
      const id =
        sighting.memberId ?? conversationId(harness.name, nativeId, (id) => added.has(id) || !!world.roster.byId(id))
      added.add(id)
      const defaults = { presence: presence ?? "unloaded", activeAt: activeAt ?? world.now }
      edits.push({ add: { ...seen, ...defaults, id, harness: harness.name, origin: "found" } })
    } else if (!isHeldElsewhere(world, member)) {
      const changes = Object.entries(seen).filter(
        ([field, value]) => value !== undefined && value !== member[field as keyof typeof seen],
      )
      if (changes.length > 0) edits.push({ key: member.key, set: Object.fromEntries(changes) })
    }
  }
  return edits
}

import type { HarnessName, MemberKey, MemberRecord } from "../../services/Member.ts"
import type { HostRecord, Lock, Roster, Team } from "../../services/Roster.ts"

export class RosterCache implements Roster {
  revision = -1
  team: Team = { paused: 0, codexMember: null }
  lock: Lock = { holder: null, epoch: 0 }
  hosts: ReadonlyArray<HostRecord> = []
  readonly #byKey = new Map<MemberKey, MemberRecord>()
  readonly #byId = new Map<string, MemberRecord>()
  readonly #byNativeId = new Map<string, MemberRecord>()
  readonly #byTokenHash = new Map<string, MemberRecord>()
  #sorted: ReadonlyArray<MemberRecord> | undefined

  get members(): ReadonlyArray<MemberRecord> {
    return (this.#sorted ??= [...this.#byKey.values()].sort((a, b) => b.activeAt - a.activeAt || a.key - b.key))
  }

  has(key: MemberKey): boolean {
    return this.#byKey.has(key)
  }

  byKey(key: MemberKey): MemberRecord {
    const member = this.#byKey.get(key)
    if (member === undefined) throw new Error(`The journal has no member with key ${key}`)
    return member
  }

  byId(id: string): MemberRecord | undefined {
    return this.#byId.get(id.toLowerCase())
  }

  byNativeId(harness: HarnessName, nativeId: string): MemberRecord | undefined {
    const member = this.#byNativeId.get(`${harness} ${nativeId.toLowerCase()}`)
    const current = member && this.byKey(member.key)
    return current?.nativeId === member?.nativeId ? current : undefined
  }

  byTokenHash(hash: string): MemberRecord | undefined {
    const member = this.#byTokenHash.get(hash)
    const current = member && this.byKey(member.key)
    return current?.tokenHash === hash && current.gone === null ? current : undefined
  }

  put(member: MemberRecord): void {
    this.#byKey.set(member.key, member)
    this.#sorted = undefined
    const rival = this.byId(member.id)
    if (rival === undefined || rival.key === member.key || member.gone === null || rival.gone !== null) {
      this.#byId.set(member.id.toLowerCase(), member)
    }
    if (member.nativeId !== null) this.#byNativeId.set(`${member.harness} ${member.nativeId.toLowerCase()}`, member)
    if (member.tokenHash !== null && member.gone === null) this.#byTokenHash.set(member.tokenHash, member)
  }
}

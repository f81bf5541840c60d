import { type HarnessName, isPerMachine, type MemberKey, type MemberRecord } from "../../services/Member.ts"
import type { HostRecord, Lock, Roster, Team } from "../../services/Roster.ts"

export type StoredMember = Omit<MemberRecord, "remote" | "ownId">

/** The team as this machine sees it. */
export class RosterCache implements Roster {
  readonly machine: string
  revision = -1
  team: Team = { paused: 0, codexMember: null }
  lock: Lock = { holder: null, epoch: 0 }
  hosts: ReadonlyArray<HostRecord> = []
  remoteHosts: ReadonlyArray<HostRecord> = []
  /** By their stored id. */
  readonly #namesakes = new Map<string, Map<MemberKey, StoredMember>>()
  readonly #byKey = new Map<MemberKey, MemberRecord>()
  readonly #byId = new Map<string, MemberRecord>()
  readonly #byNativeId = new Map<string, MemberRecord>()
  readonly #byTokenHash = new Map<string, MemberRecord>()
  #sorted: ReadonlyArray<MemberRecord> | undefined

  constructor(machine: string) {
    this.machine = machine
  }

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

  /** Another machine's member is `id@machine` wherever the bare id could mean a different one. */
  put(stored: StoredMember): void {
    const name = stored.id.toLowerCase()
    const namesakes = (this.#namesakes.get(name) ?? new Map<MemberKey, StoredMember>()).set(stored.key, stored)
    this.#namesakes.set(name, namesakes)
    const isShared = isPerMachine(name) || [...namesakes.values()].some(({ machine }) => machine !== stored.machine)
    if (isShared) this.#byId.delete(name)
    for (const member of isShared ? namesakes.values() : [stored]) {
      const remote = member.machine !== this.machine
      const id = remote && isShared ? `${member.id}@${member.machine}` : member.id
      this.#index({ ...member, remote, id, ownId: member.id })
    }
  }

  #index(member: MemberRecord): void {
    this.#byKey.set(member.key, member)
    this.#sorted = undefined
    const rival = this.byId(member.id)
    if (rival === undefined || rival.key === member.key || member.gone === null || rival.gone !== null) {
      this.#byId.set(member.id.toLowerCase(), member)
    }
    if (member.nativeId !== null && !member.remote)
      this.#byNativeId.set(`${member.harness} ${member.nativeId.toLowerCase()}`, member)
    const isOwnToken = !member.remote || !isPerMachine(member.ownId)
    if (member.tokenHash !== null && member.gone === null && isOwnToken) this.#byTokenHash.set(member.tokenHash, member)
  }
}

import type { HarnessName, MemberKey, MemberRecord } from "./Member.ts"
import type { CodexState } from "./Status.ts"

/** What a host tells the others, and `status`, about itself. */
export interface HostReport {
  readonly bridgeUrl?: string | undefined
  readonly codex?: CodexState | undefined
  /** The stores whose conversations it can wake. */
  readonly sites: ReadonlyArray<string>
  /** A digest of each setting on which hosts should agree. */
  readonly settings: Readonly<Record<string, string>>
  /** Each supervised fiber: `running`, or why it is being restarted. */
  readonly fibers: Readonly<Record<string, string>>
  readonly warnings: Readonly<Record<string, string | undefined>>
}

export interface HostRecord {
  readonly id: string
  readonly machine: string
  readonly process: string
  readonly heartbeatAt: number
  readonly report: HostReport
}

export interface Team {
  readonly paused: 0 | 1
  /** The external member whose token this machine's Codex holds, once one has shown it. */
  readonly codexMember: string | null
}

export interface Lock {
  readonly holder: string | null
  readonly epoch: number
}

/** The team's members and hosts, kept in memory and refreshed whenever the journal changes. */
export interface Roster {
  readonly machine: string
  readonly team: Team
  /** This machine's lock and hosts. */
  readonly lock: Lock
  readonly hosts: ReadonlyArray<HostRecord>
  readonly remoteHosts: ReadonlyArray<HostRecord>
  /** Every generation of every member, the most recently active first. */
  readonly members: ReadonlyArray<MemberRecord>
  has(key: MemberKey): boolean
  /** The journal never forgets a member, and reads the roster again before it hands out a key that is new. */
  byKey(key: MemberKey): MemberRecord
  /** The generation that answers to this id now. Case does not matter. */
  byId(id: string): MemberRecord | undefined
  /** Among this machine's members. */
  byNativeId(harness: HarnessName, nativeId: string): MemberRecord | undefined
  byTokenHash(hash: string): MemberRecord | undefined
}

export type NewMember = Pick<MemberRecord, "id" | "harness" | "delivery" | "origin" | "activeAt"> &
  Partial<Omit<MemberRecord, "key" | "uid" | "machine" | "remote" | "ownId">>

export type RosterEdit =
  | { readonly add: NewMember }
  | {
      readonly key: MemberKey
      readonly set: Partial<Omit<MemberRecord, "key" | "uid" | "remote" | "id" | "ownId" | "generation">>
    }
  | { readonly team: Pick<Team, "paused"> | Pick<Team, "codexMember"> }

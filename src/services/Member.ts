import * as Schema from "effect/Schema"

export const HarnessName = Schema.Literals(["dsh", "codex", "external"])
export type HarnessName = typeof HarnessName.Type

export const Presence = Schema.Literals(["idle", "running", "unloaded", "unreachable"])
export type Presence = typeof Presence.Type

/** What a member does with incoming mail. Under `default`, only mail that could escalate is held. */
export const Policy = Schema.Literals(["default", "accept", "hold", "refuse"])
export type Policy = typeof Policy.Type

/** What a conversation's own tools may touch, from the narrowest to the widest. */
export const accessLevels = ["read-only", "workspace-write", "danger-full-access"] as const
export type Access = (typeof accessLevels)[number]

/** `hidden`: another Codex process holds the thread. It may have any access, so it is trusted with none and guarded as if it had all. */
export type KnownAccess = Access | "hidden"

export const isWider = (a: Access, b: Access): boolean => accessLevels.indexOf(a) > accessLevels.indexOf(b)

/** A member as callers see it. */
export const Member = Schema.Struct({
  id: Schema.String,
  alias: Schema.String,
  harness: HarnessName,
  delivery: Schema.Literals(["push", "pull"]),
  presence: Presence,
  self: Schema.Boolean,
  machine: Schema.optional(Schema.String),
  nativeId: Schema.optional(Schema.String),
  title: Schema.optional(Schema.String),
  cwd: Schema.optional(Schema.String),
  policy: Schema.optional(Policy),
  paused: Schema.optional(Schema.Boolean),
  /** For `codex-tui`: the conversation that this name means for the caller now. */
  standsFor: Schema.optional(Schema.String),
})
export type Member = typeof Member.Type

/** Names one generation of one member of one team. Mail is pinned to it. */
export type MemberKey = number

/** One generation of a member, as the journal holds it. */
export interface MemberRecord {
  readonly key: MemberKey
  /** Unlike the key, it stays the same when the team moves to another database. */
  readonly uid: string
  /** Empty in a SQLite journal, which serves one machine. */
  readonly machine: string
  /** It belongs to another machine, which alone delivers to it. */
  readonly remote: boolean
  /** `ownId`, or `ownId@machine` where that could mean another machine's member. */
  readonly id: string
  /** Its id on its own machine. */
  readonly ownId: string
  readonly generation: number
  readonly harness: HarnessName
  readonly delivery: "push" | "pull"
  readonly origin: "relay" | "config" | "operator" | "found" | "created"
  readonly nativeId: string | null
  /** Set by the operator; otherwise the alias comes from the title. */
  readonly alias: string | null
  readonly title: string | null
  readonly cwd: string | null
  /** The store that holds its history. Only a host with that store can deliver to it. */
  readonly site: string | null
  /** The process that has it open. No other may wake it while that one exists. */
  readonly holder: string | null
  /** As its host last reported. Whether that host is still there is decided when this is read. */
  readonly presence: Presence
  readonly access: KnownAccess | null
  /** For one of the relay's own Codex threads: the widest access that it may be given. */
  readonly accessLimit: Access | null
  /** How many of its turns in a row have failed, and the last of them. */
  readonly failures: number
  readonly failedTurn: string | null
  /** Why the last try to deliver to it failed. */
  readonly obstacle: string | null
  /** Why it takes no more mail. */
  readonly gone: string | null
  readonly tokenHash: string | null
  readonly policy: Policy
  readonly paused: 0 | 1
  /** When it was last opened or in use. */
  readonly activeAt: number
  /** When its person last started a turn. */
  readonly promptedAt: number | null
  /** When its person last opened it. */
  readonly openedAt: number | null
  /** It is loaded only because the relay had mail for it: its person has not written in it since. */
  readonly woken: 0 | 1
}

/** A member with no known directory is a workspace of its own. */
export const workspaceOf = ({ machine, cwd, uid }: MemberRecord): string => `${machine}:${cwd ?? uid}`

export const OPERATOR = "operator"
export const OWN_THREAD = "codex"
export const ATTACHED_THREAD = "codex-attached"
export const DEFAULT_CODEX_MEMBER = "codex-tui"

/** `codex` itself, or the thread that this name means in one working tree. */
export const isOwnThread = ({ origin, harness }: MemberRecord): boolean => origin === "relay" && harness === "codex"

/** A conversation whose turns the relay follows. An app has a handler instead, and other members pull. */
export const hasTurns = ({ delivery, harness }: MemberRecord): boolean => delivery === "push" && harness !== "external"

export const narrowest = (a: Access, b: Access): Access => (isWider(a, b) ? b : a)

/** Each machine has its own member of these names. */
export const isPerMachine = (id: string): boolean =>
  [OPERATOR, OWN_THREAD, DEFAULT_CODEX_MEMBER].includes(id.toLowerCase())

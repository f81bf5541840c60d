import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Approval, Decision, Prompt } from "./Approval.ts"
import type { Mail } from "./Mailboxes.ts"
import type { Access, HarnessName, KnownAccess, MemberRecord } from "./Member.ts"
import type { Mode } from "./Message.ts"
import type { Activity, Turn } from "./Turn.ts"

const fields = { message: Schema.String }

/** The conversation cannot be reached now. Nothing was handed over, so trying again is safe. */
export class Unreachable extends Schema.TaggedError<Unreachable>()("Unreachable", fields) {}

/** The conversation was archived or deleted. */
export class Gone extends Schema.TaggedError<Gone>()("Gone", fields) {}

/** The conversation's directory is not there, so it could do no work. It may come back. */
export class NoDirectory extends Schema.TaggedError<NoDirectory>()("NoDirectory", fields) {
  static at(path: string): NoDirectory {
    return new NoDirectory({
      message: `Its directory, ${path}, no longer exists. Restore it, or choose another member.`,
    })
  }
}

/** The conversation may have the message. Check its history before any resend. */
export class Cut extends Schema.TaggedError<Cut>()("Cut", fields) {}

/** The conversation's person removed the message before it was read. */
export class Withdrawn extends Schema.TaggedError<Withdrawn>()("Withdrawn", fields) {}

/** What a conversation's history says of an attempt. `unknowable` is final; `undecided` is not. */
export type Finding = "present" | "absent" | "undecided" | "unknowable"

/** Attempt ids start with this, so that the relay knows its own input in a host's history. */
export const ATTEMPT_PREFIX = "relay-"

export interface Input {
  readonly id: string
  /** The mail in its envelope. */
  readonly text: string
  readonly mail: Mail
  /** The id of the member that wrote the first message. */
  readonly sender: string
  readonly mode: Mode
}

export interface AttemptRef {
  readonly id: string
  readonly nativeId: string
  readonly mode: Mode
  readonly createdAt: number
}

/** A tool call through which a conversation took mail. */
export interface CallRef {
  readonly callId: string
  readonly nativeId: string
  readonly createdAt: number
}

/** The turns from which on a conversation is looked at. */
export interface Marks {
  readonly attempts: ReadonlyArray<AttemptRef>
  readonly turnIds: ReadonlyArray<string>
  /** A task depends on the look, so background work matters. */
  readonly hasTasks: boolean
  /** None of them began before this time. */
  readonly since: number
}

/** What an app's handler made of a message. */
export type Handled = { readonly text: string } | { readonly failure: string }

/** One DSH session or Codex thread, for as long as the relay has business with it. */
export interface Conversation {
  /** It takes messages one by one, and not a backlog at once. */
  readonly singly?: true
  /** Loads the conversation, unless the mode is `quiet`, and waits until it can take such input. */
  readonly ready: (mode: Mode) => Effect.Effect<Sighting, Unreachable | Gone | NoDirectory>
  /**
   * Succeeds on the receipt: the input is in the conversation's own durable history.
   * One that has no turns to follow ends with `finish`, which commits the receipt and the result together.
   */
  readonly submit: (
    input: Input,
    finish: (result: Handled) => Effect.Effect<void>,
  ) => Effect.Effect<void, Unreachable | Cut | Withdrawn>
  /** After `absent`, nothing that the conversation holds can bring the attempt into its history. */
  readonly find: (attempt: AttemptRef) => Effect.Effect<Finding, Unreachable | Gone>
  /** The turns from the oldest that is marked. A marked turn that is left out is no longer in the history. */
  readonly look: (marks: Marks) => Effect.Effect<Activity, Unreachable>
  /** Calls `listener` when another look may show something new. */
  readonly subscribe: (listener: () => void) => Effect.Effect<void, never, Scope.Scope>
  /** Waits for the call to end. Gives true only if the history shows that its result never arrived. */
  readonly lostResult: (call: CallRef) => Effect.Effect<boolean, Unreachable>
  /** Stops the turn, unless it has ended or more input has entered it since that look. */
  readonly interrupt: (turn: Turn) => Effect.Effect<void, Unreachable>
  readonly pauseGoal?: Effect.Effect<void, Unreachable>
  /** What to tell the model in a turn that a piece of background work starts, by that work's id. */
  readonly setNotes?: (notes: ReadonlyMap<string, Pick<Input, "text" | "sender">>) => void
}

/** What a harness knows of a conversation. Fields left out keep their stored value. */
export interface Sighting {
  readonly nativeId: string
  readonly presence?: "idle" | "running" | "unloaded" | undefined
  readonly title?: string | undefined
  readonly cwd?: string | undefined
  readonly access?: KnownAccess | undefined
  /** Why it takes no more mail; null if it does. */
  readonly gone?: string | null | undefined
  readonly activeAt?: number | undefined
  readonly promptedAt?: number | undefined
  readonly openedAt?: number | undefined
  readonly woken?: 0 | 1 | undefined
  /** The member that it is, where the harness chooses that. */
  readonly memberId?: string | undefined
}

/** Synchronous and cheap, since harnesses call it from their event handlers. */
export interface Observer {
  /** The harness's members as the journal has them. */
  readonly known: () => ReadonlyArray<MemberRecord>
  readonly seen: (sighting: Sighting) => void
  /** The conversation's person wrote to it. */
  readonly prompted: (nativeId: string) => void
  /** The conversation used a tool other than the relay's. */
  readonly worked: (nativeId: string) => void
  readonly warn: (text: string) => void
  /** Puts a prompt before a person. Interrupt it when the prompt has been answered elsewhere.
   * It gives nothing if the work is nobody's task. */
  readonly decide: (prompt: Prompt) => Effect.Effect<Decision | undefined>
}

/** A program whose conversations the relay can push mail into. */
export interface Harness {
  readonly name: HarnessName
  /**
   * The store of its conversations. Hosts with the same site share them out, one process for each.
   * With none, all of them belong to the holder of the heartbeat lock.
   */
  readonly site: string | undefined
  /** Reports conversations until it is interrupted. It is restarted if it fails. */
  readonly watch: (observer: Observer) => Effect.Effect<never, Unreachable, Scope.Scope>
  readonly open: (member: MemberRecord) => Effect.Effect<Conversation, never, Scope.Scope>
  /** Puts an approval before the person at a loaded conversation. Gives nothing if they put it off. */
  readonly show?: (nativeId: string, approval: Approval) => Effect.Effect<Decision | undefined>
  /** Asks whether the person has closed this loaded conversation's window, and reports it if so. */
  readonly checkWindow?: (nativeId: string) => Effect.Effect<void>
  /** Makes a lasting conversation whose access is no wider than `access`. */
  readonly create: (request: {
    readonly cwd: string
    readonly title: string
    readonly access: Access | undefined
  }) => Effect.Effect<Sighting, Unreachable>
}

/** The sessions of the DSH process that the relay runs in. Other hosts do without this service. */
export class DshAgents extends Context.Service<DshAgents, Harness>()("agent-relay/DshAgents") {}

/** The threads of the Codex server that `CodexTransport` reaches. */
export class CodexThreads extends Context.Service<CodexThreads, Harness>()("agent-relay/CodexThreads") {}

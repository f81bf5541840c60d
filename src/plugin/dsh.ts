import type { IncomingMessage, ServerResponse } from "node:http"
import type { Access } from "../services/Member.ts"

// The parts of DSH that the plugin uses. They are declared here, and nothing of DSH is imported,
// so that one build runs on every supported version and from a linked checkout.

/** The only shape that every DSH version stores and migrates. One more field makes a session unloadable. */
export interface RelayedMessage {
  readonly id: string
  readonly role: "user"
  readonly content: readonly [{ readonly type: "text"; readonly text: string }]
  readonly source: { readonly kind: "agent-message"; readonly form: "relay"; readonly senderSessionId: string }
}

export interface SessionHeader {
  readonly id: string
  readonly cwd?: string
  readonly createdAt?: number
  readonly origin?: string
  readonly parentSession?: string
}

export interface Session {
  readonly header: SessionHeader
  /** DSH 0.1. */
  readonly events?: ReadonlyArray<SessionEvent>
}

export interface Agent {
  readonly id: string
  readonly session: Session
  readonly status: "idle" | "running"
  readonly inbox: {
    readonly nextTurn: ReadonlyArray<{ readonly id: string }>
    readonly nextStep: ReadonlyArray<{ readonly id: string; readonly source?: { readonly kind: string } }>
    remove(id: string): boolean
  }
  followup(message: RelayedMessage): void
  steer(message: RelayedMessage): void
  cancel(cause: { readonly kind: "user" }, options: { readonly keepInbox: boolean }): void
}

interface Block {
  readonly type: string
  readonly text?: string
  readonly isError?: boolean
}

interface Source {
  readonly kind: string
  readonly senderSessionId?: string
  readonly callId?: string
  readonly plugin?: string
  readonly goalId?: string
  readonly round?: number
}

export interface UserMessage {
  readonly id: string
  readonly source: Source
  readonly content: ReadonlyArray<{ readonly text?: string }>
}

export interface Goal {
  readonly id: string
  readonly revision: number
  readonly objective: string
  readonly phase: string
  readonly activation: string
}

/** A log holds many other types, which no `switch` over this one matches. */
export type SessionEvent =
  | { readonly type: "turn/start"; readonly time: number; readonly data: { readonly turn: number } }
  | { readonly type: "user/message"; readonly data: UserMessage }
  | {
      readonly type: "assistant/message"
      readonly data: { readonly message: { readonly content: ReadonlyArray<Block> } }
    }
  | {
      readonly type: "turn/end"
      readonly data: { readonly reason: { readonly kind: string; readonly error?: { readonly message: string } } }
    }
  | {
      readonly type: "tool/call" | "tool/code-dispatch-start" | "tool/ptc-dispatch-start"
      readonly data: {
        readonly name: string
        readonly callId?: string
        readonly subCallId?: string
        readonly arguments?: unknown
      }
    }
  | {
      readonly type: "tool/result"
      readonly data: {
        readonly message: {
          readonly source: Source
          readonly isError?: boolean
          readonly content: ReadonlyArray<Block>
        }
      }
    }
  | { readonly type: "session/title"; readonly data: { readonly title: string } }
  | { readonly type: "sandbox/mode"; readonly data: { readonly mode: Access } }

export interface StepDecision {
  readonly kind: string
  readonly messages?: ReadonlyArray<UserMessage>
}

export interface UserQuestion {
  readonly id: string
  readonly question: string
  readonly header?: string
  readonly detail?: string
  readonly options?: ReadonlyArray<{ readonly label: string }>
}

export interface UserAnswers {
  readonly answers: ReadonlyArray<{
    readonly id: string
    readonly selected: ReadonlyArray<string>
    readonly custom?: string
  }>
}

export interface ApprovalRequest {
  readonly agent: Agent
  readonly toolName: string
  readonly callId?: string
  readonly reason?: string
  signal?: AbortSignal
}

export interface Events {
  "approval/request": (request: ApprovalRequest, next: () => Promise<string>) => Promise<string>
  "tools/execute": (
    execution: { readonly agent?: Agent; readonly name: string; readonly arguments: unknown; signal?: AbortSignal },
    next: () => Promise<object>,
  ) => Promise<object>
  "agent/created": (event: { agent: Agent }) => void
  "agent/disposed": (event: { agent: Agent }) => void
  "agent/status": (event: { agent: Agent }) => void
  "agent/inbox/discarded": (event: { agent: Agent; message: { id: string } }) => void
  "agent/pre-step": (event: { agent: Agent; step: number }, next: () => Promise<StepDecision>) => Promise<StepDecision>
  /** DSH awaits the listeners before it ends a turn, and goes on with the turn if input came meanwhile. */
  "agent/turn-stopping": (event: { agent: Agent; signal: AbortSignal }) => void | Promise<void>
  "session/event": (session: Session, event: SessionEvent) => void
  "domain/changed": (change: { domain: string; value?: { archivedSessionIds?: ReadonlyArray<string> } }) => void
}

export interface ToolExecution {
  readonly agent?: Agent
  readonly signal: AbortSignal
  readonly callId?: string
  readonly rootCallId?: string
}

export interface Tool {
  readonly name: string
  readonly description: string
  readonly parameters: object
  readonly output: { readonly schema: object; render(args: unknown, value: unknown): ReadonlyArray<Block> }
  execute(args: unknown, execution: ToolExecution): Promise<unknown>
}

export interface NewSession {
  readonly workspaceId?: string
  readonly cwd?: string
  readonly agentPreset?: string
}

export type ProxyCall<P, A> = (request: { rpcId: string; payload: P }) => Promise<{
  result: { ok: true; value: A } | { ok: false; error: { message: string } }
}>

/** Services that a version or a profile may lack. */
export interface OptionalServices {
  dshHomePath: (...path: Array<string>) => string
  sessionPersistence: object
  fs: {
    resolve(path: string, options: { cwd: string }): Promise<unknown>
    stat(target: unknown): Promise<object | undefined>
  }
  jobs: {
    readonly events?: object
    list(caller: Agent | string): ReadonlyArray<{
      id: string
      kind?: string
      label?: string
      status: string
      ownerSession?: string
      owner?: string
    }>
  }
  goals: { get(agent: Agent): Goal | undefined; pause(agent: Agent, goal: Pick<Goal, "id" | "revision">): unknown }
  webServer: {
    register(route: {
      readonly kind: "exact"
      readonly path: string
      handler(request: IncomingMessage, response: ServerResponse): void
    }): () => void
  }
  /** `requestRejection` is DSH 0.2's login check. */
  connection: { requestRejection?(request: IncomingMessage): number | undefined }
  commands: {
    register(command: {
      readonly name: string
      readonly description: string
      readonly input: { readonly hint: string }
      handler(invocation: { agent: Agent; rawInput: string }): Promise<{ kind: "success" | "error"; text: string }>
    }): unknown
  }
  userQuestions: {
    ask(request: { agent: Agent; signal: AbortSignal; questions: ReadonlyArray<UserQuestion> }): Promise<UserAnswers>
  }
  sessionQuery: {
    listSessions(): Promise<ReadonlyArray<{ header: SessionHeader }>>
    readSession(id: string): Promise<{ events: ReadonlyArray<SessionEvent> }>
    readTitleSnapshots(
      ids: ReadonlyArray<string>,
    ): Promise<ReadonlyArray<{ sessionId: string; value?: { title?: { title: string } } }>>
  }
  sessionProjectionCache: {
    cachedSnapshot(
      header: SessionHeader,
      keys: ReadonlyArray<string>,
    ): { values: { title?: string | null } } | undefined
  }
  workspaceRegistry: {
    readonly archivedSessionIds: ReadonlyArray<string>
    create(path: string): Promise<{ id: string }>
  }
  sandboxPolicy: { resolve(request: { session: Session }): { mode: Access } }
  permissionPresets: { set(session: Session, name: string): void }
  /** DSH 0.1. */
  typert: { lookups: { get(name: "agent"): { resolve(id: string): Promise<Agent | undefined> } | undefined } }
  /** DSH 0.1. */
  apiProxy: {
    sessions: {
      create: ProxyCall<NewSession, { sessionId: string }>
      rename: ProxyCall<{ sessionId: string; title: string }, unknown>
    }
  }
  /** DSH 0.2. */
  sessionController: {
    resolveAgent(id: string): Promise<{ agent?: Agent | undefined; error?: { code: string; message: string } }>
    create(request: NewSession): Promise<{ sessionId: string }>
    rename(request: { sessionId: string; title: string }): Promise<unknown>
  }
}

export interface DshContext {
  readonly agents: { get(id: string): Agent | undefined; list(): ReadonlyArray<Agent> }
  readonly sessions: { flush(session: Session): Promise<unknown> }
  readonly tools: { register(tool: Tool): () => void; get(name: string): unknown }
  get<K extends keyof OptionalServices>(name: K): OptionalServices[K] | undefined
  on<K extends keyof Events>(name: K, listener: Events[K], options?: { prepend: boolean }): () => void
  /** Runs `use` once the services are there. Naming one in the plugin's own `inject` would stop a profile that lacks it. */
  inject(names: ReadonlyArray<string>, use: (ctx: DshContext) => void | Promise<void>): unknown
  effect(setup: () => () => void | Promise<void>): unknown
}

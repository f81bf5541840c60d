import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { RelayError } from "./Errors.ts"
import type { HarnessName, MemberRecord } from "./Member.ts"
import type { Message } from "./Message.ts"
import type { Method, Params, Result } from "./Operations.ts"

/** How a caller shows who it is. No argument of an operation can. */
export type Credential =
  /** `meta` is the `_meta` of an MCP call, in which Codex names the calling thread. */
  | { readonly token: string; readonly meta?: unknown; readonly cwd?: string | undefined }
  /** A conversation, as named by the harness that runs it in this process. */
  | ({ readonly harness: HarnessName; readonly nativeId: string } & Pick<Caller, "callId" | "turnId">)
  /** Any member, or `operator`. Code in the relay's own process needs no token. */
  | { readonly member: string; readonly cwd?: string | undefined }

export interface Caller {
  readonly member: MemberRecord
  /** The tool call in the caller's own history that will hold the result. For Codex: the turn's id, a space and the call's. */
  readonly callId?: string | undefined
  /** The caller's own turn in which it makes the call. */
  readonly turnId?: string | undefined
  /** Where it calls from. This gives a project to a member that has no directory of its own. */
  readonly cwd?: string | undefined
  readonly overMcp?: true
}

export type Client = { readonly [M in Method]: (params: Params<M>) => Effect.Effect<Result<M>, RelayError> }

/** A part of an embedding app that the relay pushes mail to, one message at a time. */
export interface AppMember<R = never> {
  readonly id: string
  readonly title?: string
  /** The message is accepted when this ends. Its text answers a task, and its failure is reported to the sender. */
  readonly handle: (message: Message) => Effect.Effect<string | void, unknown, R>
  /** After a crash inside `handle`: whether the app has this message. Without it, such mail stays `uncertain`. */
  readonly has?: (messageId: string) => Effect.Effect<boolean, unknown, R>
}

/** The relay's operations. */
export class Relay extends Context.Service<
  Relay,
  {
    readonly identify: (credential: Credential) => Effect.Effect<Caller, RelayError>
    /**
     * Validates and runs one call. Close the scope once the result is handed over:
     * if it closes with a failure, mail that the call took goes back to its queue.
     */
    readonly call: (caller: Caller, method: string, params: unknown) => Effect.Effect<unknown, RelayError, Scope.Scope>
    /** The same operations, typed, on behalf of a member or `operator`. Names resolve in the project of `cwd`. */
    readonly as: (member: string, options?: { readonly cwd?: string | undefined }) => Client
    /** Makes the app a push member until the scope closes. Its mail waits while it is away. */
    readonly join: <R>(member: AppMember<R>) => Effect.Effect<Client, RelayError, R | Scope.Scope>
  }
>()("agent-relay/Relay") {}

import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { RelayError } from "./Errors.ts"
import type { HarnessName, MemberRecord } from "./Member.ts"
import type { Method, Params, Result } from "./Operations.ts"

/** How a caller shows who it is. No argument of an operation can. */
export type Credential =
  /** `meta` is the `_meta` of an MCP call, in which Codex names the calling thread. */
  | { readonly token: string; readonly meta?: unknown }
  /** A conversation, as named by the harness that runs it in this process. */
  | { readonly harness: HarnessName; readonly nativeId: string; readonly callId?: string | undefined }
  /** Any member, or `operator`. Code in the relay's own process needs no token. */
  | { readonly member: string }

export interface Caller {
  readonly member: MemberRecord
  /** The tool call in the caller's own history that will hold the result. For Codex: the turn's id, a space and the call's. */
  readonly callId?: string | undefined
}

export type Client = { readonly [M in Method]: (params: Params<M>) => Effect.Effect<Result<M>, RelayError> }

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
    /** The same operations, typed, on behalf of a member or `operator`. */
    readonly as: (member: string) => Client
  }
>()("agent-relay/Relay") {}

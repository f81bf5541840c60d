import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Unreachable } from "./Harness.ts"

/** An open line to a Codex app-server. A frame is one JSON-RPC message. */
export interface Pipe {
  readonly send: (frame: string) => void
  /** Fails, with the reason, when the line ends. */
  readonly closed: Effect.Effect<never, Unreachable>
}

/** Where Codex threads find the relay's tools: an `mcp_servers` entry in place of the user's own. */
export type ToolServer = (usersEntry: unknown) => Readonly<Record<string, unknown>>

/** How the relay reaches Codex: over stdio or a WebSocket, to a server of its own or of the user's. */
export class CodexTransport extends Context.Service<
  CodexTransport,
  {
    /** The server is the user's: the relay never stops it. */
    readonly borrowed: boolean
    /** No other client can join the server, so a request that the relay ignores is never answered. */
    readonly exclusive: boolean
    /** Opens a Codex TUI on the server, where that takes more than `codex`. */
    readonly command?: string | undefined
    readonly toolServer: Effect.Effect<ToolServer, Unreachable>
    /** Closing the scope ends the line, and the server too if it was spawned. */
    readonly connect: (receive: (frame: string) => void) => Effect.Effect<Pipe, Unreachable, Scope.Scope>
  }
>()("agent-relay/CodexTransport") {}

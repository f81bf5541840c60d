import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

/** The loopback HTTP server. Of the hosts that share a home, the lock holder runs it. */
export class Bridge extends Context.Service<
  Bridge,
  {
    /** Waits until some host of the team listens, and gives `http://127.0.0.1:PORT/relay`. */
    readonly url: Effect.Effect<string>
  }
>()("agent-relay/Bridge") {}

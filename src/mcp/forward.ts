import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schedule from "effect/Schedule"
import { readFileSync } from "node:fs"
import { finished } from "node:stream"
import { bridgeUrlAt } from "../services/Config.ts"
import { messageOf, refuse, type RelayError } from "../services/Errors.ts"
import { type Method, waitOf } from "../services/Operations.ts"
import { makePullIds } from "../services/pullIds.ts"
import { withRequestId } from "../services/requestIds.ts"
import { workingDirectory } from "../services/cwdHeader.ts"
import { parseToken } from "../services/Tokens.ts"
import { type BridgeCall, callBridge, type NoAnswer } from "./bridgeClient.ts"
import type { Invoke } from "./toolkit.ts"

/** Long enough for another host to take the bridge over, or for the relay to be reloaded. */
const RECONNECT = Schedule.max([Schedule.spaced("150 millis"), Schedule.during("4 seconds")])

const configuredUrl = process.env["AGENT_RELAY_URL"]?.trim() || bridgeUrlAt()

/** Read at each call, since the file may appear or change while the client runs. */
const configuredToken: Effect.Effect<string, RelayError> = Effect.try({
  try: () => {
    const given = process.env["AGENT_RELAY_TOKEN"]?.trim()
    const file = process.env["AGENT_RELAY_TOKEN_FILE"]
    if (given) return given
    if (file) return parseToken(file, readFileSync(file))
    throw new Error("neither AGENT_RELAY_TOKEN nor AGENT_RELAY_TOKEN_FILE is set")
  },
  catch: (error) =>
    refuse("unauthorized", `No token for Agent Relay: ${messageOf(error)}. Fix this MCP server's environment.`),
})

const withPullId = makePullIds()

/** Passes a call on to the bridge. A call that is cut short is repeated under the same `requestId`. */
export const forwardTo = (
  { url, token, cwd }: Pick<BridgeCall, "url" | "token" | "cwd">,
  method: Method,
  given: unknown,
  meta?: unknown,
): Effect.Effect<unknown, RelayError> => {
  const explain = ({ message }: NoAnswer, reached: boolean): RelayError =>
    refuse(
      "unavailable",
      `Agent Relay ${reached ? "stopped answering" : "is not running"} at ${url} (${message}). The user can start DSH or \`agent-relay serve\`. ${reached ? "The call may have taken effect." : "Try again once it is running."}`,
    )

  const persistently = (params: unknown): Effect.Effect<unknown, RelayError> => {
    const call = callBridge({ url, token, method, params, meta, cwd })
    return Effect.catchTag(call, "NoAnswer", (first) =>
      first.reached && !first.hung
        ? call.pipe(
            Effect.retry({ while: (error) => error._tag === "NoAnswer" && !error.hung, schedule: RECONNECT }),
            Effect.catchTag("NoAnswer", (last) => Effect.fail(explain(last, true))),
          )
        : Effect.fail(explain(first, first.reached)),
    )
  }

  const reader = Predicate.hasProperty(meta, "threadId") ? String(meta.threadId) : ""
  return method === "inbox"
    ? Effect.scoped(Effect.flatMap(withPullId(reader, given), persistently))
    : withRequestId(method, given, persistently)
}

/** A client that has closed stdin may be dead, and mail that a waiting call took for it would be lost. */
const clientLeft: Effect.Effect<never, RelayError> = Effect.andThen(
  Effect.callback<void>((resume) =>
    Effect.sync(finished(process.stdin, { writable: false }, () => resume(Effect.void))),
  ),
  refuse("unavailable", "The client closed stdin, so the call stopped waiting. Keep it open until the answer comes."),
)

export const forward: Invoke = (method, params, meta) => {
  const call = Effect.flatMap(configuredToken, (token) =>
    forwardTo({ url: configuredUrl, token, cwd: workingDirectory() }, method, params, meta),
  )
  return waitOf(method, params) > 0 ? Effect.raceFirst(call, clientLeft) : call
}

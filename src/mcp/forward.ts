import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import { readFileSync } from "node:fs"
import { bridgeUrlAt } from "../services/Config.ts"
import { messageOf, refuse, type RelayError } from "../services/Errors.ts"
import { type Method, type Operation, operations } from "../services/Operations.ts"
import { makePullIds } from "../services/pullIds.ts"
import { parseToken } from "../services/Tokens.ts"
import { callBridge, type NoAnswer } from "./bridgeClient.ts"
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
export const forwardTo = Effect.fnUntraced(function* (
  { url, token }: { readonly url: string; readonly token: string },
  method: Method,
  given: unknown,
  meta?: unknown,
): Effect.fn.Return<unknown, RelayError, Scope.Scope> {
  const operation: Operation = operations[method]
  const reader = Predicate.hasProperty(meta, "threadId") ? String(meta.threadId) : ""
  const needsId = method !== "inbox" && "requestId" in operation.input.fields && Predicate.isObject(given)
  const params = needsId
    ? { requestId: crypto.randomUUID(), ...given }
    : method === "inbox"
      ? yield* withPullId(reader, given)
      : given
  const call = callBridge({ url, token, method, params, meta })

  const explain = ({ message }: NoAnswer, reached: boolean): RelayError => {
    const advice =
      reached && needsId && Predicate.hasProperty(params, "requestId")
        ? `The call may have taken effect; repeat it with requestId ${JSON.stringify(params.requestId)} so that it cannot happen twice.`
        : "Try again once it is running."
    const state = reached ? "stopped answering" : "is not running"
    return refuse(
      "unavailable",
      `Agent Relay ${state} at ${url} (${message}). The user can start DSH or \`agent-relay serve\`. ${advice}`,
    )
  }

  return yield* Effect.catchTag(call, "NoAnswer", (first) =>
    first.reached && !first.hung
      ? call.pipe(
          Effect.retry({ while: (error) => error._tag === "NoAnswer" && !error.hung, schedule: RECONNECT }),
          Effect.catchTag("NoAnswer", (last) => Effect.fail(explain(last, true))),
        )
      : Effect.fail(explain(first, first.reached)),
  )
}, Effect.scoped)

export const forward: Invoke = (...call) =>
  Effect.flatMap(configuredToken, (token) => forwardTo({ url: configuredUrl, token }, ...call))

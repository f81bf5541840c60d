import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { isToolSuccess, listen } from "./adapter.ts"
import type { DshContext, SessionEvent } from "./dsh.ts"

const REMEMBERED_CALLS = 1000

/** How the relay's recent tool calls ended, so that confirming a pull seldom needs a session's whole log. */
export interface ToolResults {
  readonly heard: (sessionId: string, callId: string) => "pending" | "succeeded" | "failed" | undefined
}

export const watchToolResults = Effect.fnUntraced(function* (
  ctx: DshContext,
): Effect.fn.Return<ToolResults, never, Scope.Scope> {
  const calls = new Map<string, "pending" | "succeeded" | "failed">()
  yield* listen(ctx, "session/event", ({ header }, event) => {
    if (event.type === "tool/call" && event.data.name.startsWith("relay_")) {
      if (calls.size >= REMEMBERED_CALLS) calls.clear()
      calls.set(`${header.id} ${event.data.callId}`, "pending")
    } else if (event.type === "tool/result") {
      const key = `${header.id} ${event.data.message.source.callId}`
      if (calls.get(key) === "pending") calls.set(key, isToolSuccess(event) ? "succeeded" : "failed")
    }
  })
  return { heard: (sessionId, callId) => calls.get(`${sessionId} ${callId}`) }
})

/** Undefined while the call has no result. A call that the log lacks is no evidence of a loss. */
export const wasLost = (events: ReadonlyArray<SessionEvent>, callId: string): boolean | undefined => {
  const start = events.findLastIndex((event) => event.type === "tool/call" && event.data.callId === callId)
  if (start < 0) return false
  for (const event of events.slice(start)) {
    if (event.type === "tool/result" && event.data.message.source.callId === callId) return !isToolSuccess(event)
  }
  return undefined
}

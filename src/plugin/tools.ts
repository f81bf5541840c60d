import * as Effect from "effect/Effect"
import { refuse } from "../services/Errors.ts"
import { makePullIds } from "../services/pullIds.ts"
import type { Relay } from "../services/Relay.ts"
import { withRequestId } from "../services/requestIds.ts"
import type { ToolDefinition } from "../services/Tools.ts"
import type { DshContext, Tool, ToolExecution } from "./dsh.ts"
import { rootOf } from "./family.ts"
import type { WithRelay } from "./runtime.ts"
import { turnIdOf } from "./TurnLog.ts"

export const dshTools = (
  ctx: DshContext,
  definitions: ReadonlyArray<ToolDefinition>,
  withRelay: WithRelay,
): Array<Tool> => {
  const withPullId = makePullIds()
  const runningTurns = new Map<string, string>()
  ctx.on("session/event", ({ header }, event) => {
    if (event.type === "turn/start") runningTurns.set(header.id, turnIdOf(event))
    if (event.type === "turn/end") runningTurns.delete(header.id)
  })

  const run = Effect.fnUntraced(function* (
    relay: Relay["Service"],
    { method }: ToolDefinition,
    args: unknown,
    execution: ToolExecution,
  ) {
    const { agent, callId, rootCallId = callId } = execution
    if (agent === undefined) return yield* refuse("forbidden", "The relay's tools can only be called from a session.")
    const nativeId = rootOf(ctx, agent)
    const isLogged = nativeId === agent.id && callId === rootCallId
    const turnId = nativeId === agent.id ? runningTurns.get(nativeId) : undefined
    const caller = yield* relay.identify({ harness: "dsh", nativeId, callId: isLogged ? callId : undefined, turnId })
    const given = method === "inbox" ? yield* withPullId(nativeId, args) : args
    const result = yield* withRequestId(method, given, (params) => relay.call(caller, method, params))
    // DSH drops a value that comes after a Stop, and refuses one that holds `undefined`.
    return execution.signal.aborted ? yield* Effect.interrupt : (JSON.parse(JSON.stringify(result)) as unknown)
  }, Effect.scoped)

  return definitions.map((definition) => ({
    name: definition.name,
    description: definition.description,
    parameters: definition.parameters,
    output: {
      schema: { type: "object", additionalProperties: true },
      render: (_, value) => [{ type: "text", text: JSON.stringify(value) }],
    },
    execute: (args, execution) => withRelay((relay) => run(relay, definition, args, execution), execution.signal),
  }))
}

import * as McpProtocol from "effect/ai/McpProtocol"
import * as McpSchema from "effect/ai/McpSchema"
import * as McpServer from "effect/ai/McpServer"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { describeError, type RelayError } from "../services/Errors.ts"
import type { Method } from "../services/Operations.ts"
import { tools } from "../services/Tools.ts"
import { SERVER_NAME, VERSION } from "../services/version.ts"

export const serverInfo = {
  name: SERVER_NAME,
  version: VERSION,
  instructions:
    "Agent Relay carries messages between coding agents. relay_members lists them, relay_send writes to one, relay_ask gives one a task, relay_wait waits for tasks, and relay_inbox reads your mail.",
  protocols: [
    McpProtocol.v2025_11_25,
    McpProtocol.v2025_06_18,
    McpProtocol.v2025_03_26,
    McpProtocol.v2024_11_05,
    McpProtocol.v2026_07_28,
  ],
} as const

/** Runs one operation. `meta` is the call's `_meta`. */
export type Invoke = (method: Method, params: unknown, meta: unknown) => Effect.Effect<unknown, RelayError>

const offered = tools.filter(({ peer }) => !peer)

const describe = (): Array<McpSchema.Tool> =>
  offered.map(
    ({ name, description, parameters, readOnly, destructive }) =>
      new McpSchema.Tool({
        name,
        description,
        inputSchema: { ...parameters, type: "object" },
        annotations: { readOnlyHint: readOnly, destructiveHint: destructive, openWorldHint: false },
      }),
  )

/** A longer result goes as text alone, since a client closes its connection at a line that is too long for it. */
const MAX_REPEATED = 1024 * 1024

const textResult = (text: string, more: object): McpSchema.CallToolResult =>
  new McpSchema.CallToolResult({ content: [{ type: "text", text }], ...more })

/** The operations as MCP tools. The relay validates the arguments, so errors read the same on every interface. */
export const toolkit = (
  invoke: Invoke,
): Layer.Layer<never, never, McpServer.ToolSourceRequirements<McpSchema.McpRequestContext>> => {
  let described: Array<McpSchema.Tool> | undefined
  return McpServer.toolSource({
    list: Effect.sync(() => (described ??= describe())),
    owns: (name) => offered.some((tool) => tool.name === name),
    call: Effect.fnUntraced(function* (name, params) {
      const tool = offered.find((candidate) => candidate.name === name)
      if (tool === undefined) return yield* new Cause.NoSuchElementError()
      const { requestMetadata } = yield* McpSchema.McpRequestContext
      return yield* Effect.match(invoke(tool.method, params, requestMetadata ?? {}), {
        onFailure: (error) => textResult(describeError(error), { isError: true }),
        onSuccess: (result) => {
          const text = JSON.stringify(result)
          return textResult(text, text.length > MAX_REPEATED ? {} : { structuredContent: JSON.parse(text) as unknown })
        },
      })
    }),
  })
}

import * as McpClient from "effect/ai/McpClient"
import * as McpProtocol from "effect/ai/McpProtocol"
import * as Effect from "effect/Effect"
import * as ChildProcess from "effect/process/ChildProcess"
import type { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Schema from "effect/Schema"
import { packageFile } from "../layers/packageFiles.ts"
import { table } from "../programs/table.ts"
import { messageOf, refuse, RelayError } from "../services/Errors.ts"
import { MAX_WAIT_MS } from "../services/Operations.ts"
import { SERVER_NAME, VERSION } from "../services/version.ts"
import { type Access, bearerToken, bridgeUrl } from "./access.ts"
import { print, show } from "./output.ts"

const decodeArguments = Schema.decodeUnknownEffect(Schema.fromJsonString(Schema.Record(Schema.String, Schema.Json)))

/** Starts the real companion, and speaks MCP to it. */
export const tryCompanion: (
  options: Access & { readonly json: boolean; readonly call: string | undefined; readonly args: string },
) => Effect.Effect<void, RelayError, ChildProcessSpawner> = Effect.fnUntraced(
  function* ({ json, call, args, ...access }) {
    const given = yield* Effect.mapError(decodeArguments(args), () =>
      refuse("invalid_input", `The arguments must be a JSON object, such as '{"limit":5}'.`),
    )
    const env =
      call === undefined
        ? {}
        : { AGENT_RELAY_URL: yield* bridgeUrl(access.home), AGENT_RELAY_TOKEN: yield* bearerToken(access) }
    const command = ChildProcess.make(process.execPath, [packageFile("dist", "mcp.mjs")], { env, extendEnv: true })
    const transport = yield* McpClient.stdio({ command, protocol: McpProtocol.v2025_11_25 })
    const client = yield* McpClient.make({ name: SERVER_NAME, version: VERSION, timeout: 2 * MAX_WAIT_MS }).pipe(
      Effect.provideService(McpClient.Transport, transport),
    )
    const tools = yield* client.listTools()
    if (call === undefined)
      return show(json, { tools }, () =>
        table(
          tools.map(({ name, description }) => ({ name, description })),
          "",
        ),
      )

    const tool = tools.find(({ name }) => name === call)
    if (tool === undefined)
      return yield* refuse(
        "invalid_input",
        `There is no tool ${call}. Use one of: ${tools.map(({ name }) => name).join(", ")}.`,
      )
    const { content, isError, structuredContent } = yield* client.callTool({ tool, arguments: given })
    if (isError)
      return yield* refuse("unavailable", content.map((block) => (block.type === "text" ? block.text : "")).join(" "))
    print(JSON.stringify(structuredContent, null, 2))
  },
  Effect.scoped,
  Effect.mapError((error) =>
    error instanceof RelayError ? error : refuse("unavailable", `The companion failed: ${messageOf(error)}`),
  ),
)

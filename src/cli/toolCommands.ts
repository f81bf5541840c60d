import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { OPERATOR_TOKEN_FILE } from "../layers/home.ts"
import { bridgeUrl, lazily } from "./access.ts"
import { curlCommand, TOKEN_FROM_ENVIRONMENT, tokenFromFile } from "./curl.ts"
import { home, json, text, tokenFile } from "./flags.ts"
import { show } from "./output.ts"

const mcp = Command.make(
  "mcp",
  {
    home,
    json,
    tokenFile,
    call: text("call", "Call this tool; without it, list the tools"),
    args: Argument.String("arguments").pipe(
      Argument.withDescription("The tool's arguments, as JSON"),
      Argument.withDefault("{}"),
    ),
  },
  (options) =>
    lazily(
      () => import("./tryCompanion.ts"),
      (module) => module.tryCompanion(options),
    ),
).pipe(
  Command.withDescription("Start the MCP companion as a client would, and use it"),
  Command.withExamples([
    {
      command: `agent-relay mcp --call relay_members '{"limit":5}'`,
      description: "Check the whole path that an MCP client takes",
    },
  ]),
)

const examples = [
  { method: "status" },
  { method: "members" },
  { method: "send", params: { to: "codex", body: "Hello from curl" } },
  { method: "inbox", params: { waitMs: 1000 } },
]

const curl = Command.make("curl", { home, json, tokenFile }, ({ home, json, tokenFile }) =>
  Effect.map(bridgeUrl(home), (url) => {
    const token =
      tokenFile === undefined && process.env["AGENT_RELAY_TOKEN"]
        ? TOKEN_FROM_ENVIRONMENT
        : tokenFromFile(tokenFile ?? join(home, OPERATOR_TOKEN_FILE))
    const commands = examples.map((call) => curlCommand(url, token, call))
    show(json, { commands }, () => commands.join("\n"))
  }),
).pipe(Command.withDescription("Print curl commands for the bridge"))

export const toolCommands = [mcp, curl] as const

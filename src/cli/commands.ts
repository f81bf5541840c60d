import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeServices from "@effect/platform-node/NodeServices"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { VERSION } from "../services/version.ts"
import { lazily } from "./access.ts"
import { auditCommands } from "./auditCommands.ts"
import { exitCodeOf, untilStopped } from "./exit.ts"
import { givenHome, text } from "./flags.ts"
import { journalCommands } from "./journalCommands.ts"
import { mailCommands } from "./mailCommands.ts"
import { sendingOrFailing } from "./messageText.ts"
import { onStdoutError } from "./output.ts"
import { setupCommands } from "./setup/commands.ts"
import { taskCommands } from "./taskCommands.ts"
import { teamCommands } from "./teamCommands.ts"
import { toolCommands } from "./toolCommands.ts"
import { uiCommands } from "./ui/commands.ts"

const serve = Command.make(
  "serve",
  {
    home: givenHome,
    config: text(
      "config",
      "A YAML or JSON configuration file (default: config.yml in the home, or else the DSH profile's row)",
    ),
  },
  (options) =>
    lazily(
      () => import("./serve.ts"),
      (module) => module.serve(options),
    ).pipe(untilStopped),
).pipe(Command.withDescription("Run the relay without DSH"))

process.stdout.on("error", onStdoutError)

Command.make("agent-relay").pipe(
  Command.withDescription("Durable messages between DeepSeek Harness sessions, Codex threads and MCP clients"),
  Command.withSubcommands([
    { group: "Set up and run", commands: [...setupCommands, serve, ...uiCommands] },
    { group: "Team", commands: teamCommands },
    { group: "Mail", commands: mailCommands },
    { group: "Tasks", commands: taskCommands },
    { group: "Journal", commands: journalCommands },
    { group: "Codex mode", commands: auditCommands },
    { group: "Other clients", commands: toolCommands },
  ]),
  Command.run({ version: VERSION }),
  sendingOrFailing,
  Effect.provide(NodeServices.layer),
  NodeRuntime.runMain({ disableErrorReporting: true, teardown: (exit, onExit) => onExit(exitCodeOf(exit)) }),
)

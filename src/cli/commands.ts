import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeServices from "@effect/platform-node/NodeServices"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Cause from "effect/Cause"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Argument from "effect/cli/Argument"
import { relayHome } from "../layers/home.ts"
import * as Visitor from "../layers/Visitor.ts"
import { Relay } from "../services/Relay.ts"
import { VERSION } from "../services/version.ts"

const optional = (name: string, description: string) =>
  Flag.String(name).pipe(Flag.withDescription(description), Flag.optional, Flag.map(Option.getOrUndefined))

const home = optional("home", "The relay's home (default: $DSH_HOME/agent-relay)")

const serve = Command.make(
  "serve",
  { home, config: optional("config", "A YAML or JSON configuration file") },
  (options) =>
    Effect.flatMap(
      Effect.promise(() => import("./serve.ts")),
      (module) => module.serve(options),
    ),
).pipe(Command.withDescription("Run the relay without DSH"))

const resolve = Command.make(
  "resolve",
  {
    home,
    ids: Argument.String("id").pipe(Argument.atLeast(1)),
    state: Flag.Literals("as", ["accepted", "queued", "discarded"]),
  },
  ({ home, ...params }) =>
    Relay.use((relay) => relay.as("operator").resolve(params)).pipe(
      Effect.map(({ resolved }) => console.log(`Resolved ${resolved}.`)),
      Effect.provide(Visitor.layer(relayHome(home))),
    ),
)

Command.make("agent-relay").pipe(
  Command.withDescription("Durable messages between coding agents"),
  Command.withSubcommands([serve, resolve]),
  Command.run({ version: VERSION }),
  Effect.catchTag(["SetupError", "JournalError", "RelayError"], ({ message }) =>
    Effect.sync(() => {
      console.error(`agent-relay: ${message}`)
      process.exitCode = 1
    }),
  ),
  Effect.provide(NodeServices.layer),
  // Being asked to stop is how `serve` and `tail` end well.
  NodeRuntime.runMain({
    teardown: (exit, onExit) =>
      onExit(Exit.isFailure(exit) && !Cause.hasInterruptsOnly(exit.cause) ? 1 : Number(process.exitCode ?? 0)),
  }),
)

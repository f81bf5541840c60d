import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import { lazily } from "../access.ts"
import { givenHome, json, optional, text, toggle } from "../flags.ts"
import { clientNames } from "./clients.ts"

const places = {
  home: givenHome,
  dshHome: text("dsh-home", "DSH's home (default: $DSH_HOME, or ~/.dsh)"),
  codexHome: text("codex-home", "Codex's home (default: $CODEX_HOME, or ~/.codex)"),
  agentsHome: text("agents-home", "The home of shared skills (default: ~/.agents)"),
  profile: text("profile", "The DSH profile (default: web)"),
}
const dryRun = toggle("dry-run", "Show what would change, and write nothing")

const setup = Command.make(
  "setup",
  {
    ...places,
    dryRun,
    port: optional(Flag.Int("port"), "The bridge's port (default: the configured one, or 33120)"),
    clients: Flag.Literals("client", clientNames).pipe(
      Flag.withDescription("Register this MCP client too; may be repeated"),
      Flag.atLeast(0),
    ),
    codexMode: toggle("codex-mode", "Enable Codex mode in the DSH profile too"),
    startDaemon: toggle("start-daemon", "Start Codex's daemon if it is not running"),
  },
  (options) =>
    lazily(
      () => import("./setup.ts"),
      (module) => module.setup(options),
    ),
).pipe(Command.withDescription("Install the relay into DSH and Codex, or upgrade it"))

const uninstall = Command.make(
  "uninstall",
  { ...places, dryRun, profile: text("profile", "Only from this DSH profile, if others have the relay too") },
  (options) =>
    lazily(
      () => import("./uninstall.ts"),
      (module) => module.uninstall(options),
    ),
).pipe(Command.withDescription("Reverse setup, and keep the journal"))

const doctor = Command.make("doctor", { ...places, json }, (options) =>
  lazily(
    () => import("./doctor.ts"),
    (module) => module.doctor(options),
  ),
).pipe(Command.withDescription("Check each link, and print the fix for each failure"))

const skill = Command.make("skill").pipe(
  Command.withDescription("Manage the skill that teaches agents to use the relay"),
  Command.withSubcommands([
    Command.make("install", { ...places, dryRun }, (options) =>
      lazily(
        () => import("./skill.ts"),
        (module) => module.installSkill(options),
      ),
    ).pipe(Command.withDescription("Link the skill into the Codex, DSH and ~/.agents roots")),
  ]),
)

export const setupCommands = [setup, uninstall, doctor, skill] as const

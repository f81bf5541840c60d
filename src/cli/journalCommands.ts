import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { lazily } from "./access.ts"
import { givenHome, home, json, text, toggle } from "./flags.ts"
import { show } from "./output.ts"

const upkeep = (): Promise<typeof import("./upkeep.ts")> => import("./upkeep.ts")

const source = {
  home: givenHome,
  config: text("config", "A configuration file that names the journal (default: the one that the home last ran with)"),
}

const exportCommand = Command.make(
  "export",
  {
    ...source,
    json,
    file: Argument.String("file").pipe(Argument.withDescription("A new file (default: stdout)"), Argument.optional),
  },
  ({ file, ...given }) => lazily(upkeep, (module) => module.exportJournal(given, Option.getOrUndefined(file))),
).pipe(Command.withDescription("Write the team's whole journal as JSON lines"))

const importCommand = Command.make(
  "import",
  { ...source, json, file: Argument.String("file").pipe(Argument.withDescription("What `export` wrote")) },
  ({ json, file, ...given }) =>
    Effect.map(
      lazily(upkeep, (module) => module.importJournal(given, file)),
      (result) => show(json, result, ({ imported }) => `Imported ${imported} messages.`),
    ),
).pipe(Command.withDescription("Fill a team that has no mail from an export"))

const backup = Command.make(
  "backup",
  { home, json, file: Argument.String("file").pipe(Argument.withDescription("A new file")) },
  ({ home, json, file }) =>
    Effect.map(
      lazily(upkeep, (module) => module.backup(home, file)),
      (result) => show(json, result, () => `Saved ${result.file}`),
    ),
).pipe(Command.withDescription("Copy the journal, also while the relay runs"))

const prune = Command.make(
  "prune",
  {
    home,
    json,
    olderThan: Flag.String("older-than").pipe(Flag.withDescription("An age such as 30d, 12h, 15m or 0s")),
    dryRun: toggle("dry-run", "Only count"),
  },
  ({ home, json, olderThan, dryRun }) =>
    Effect.map(
      lazily(upkeep, (module) => module.prune(home, olderThan, dryRun)),
      (result) =>
        show(json, result, ({ pruned }) => `${dryRun ? "Would remove" : "Removed"} ${pruned} settled messages.`),
    ),
).pipe(Command.withDescription("Remove old settled mail"))

export const journalCommands = [exportCommand, importCommand, backup, prune] as const

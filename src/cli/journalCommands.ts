import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { lazily } from "./access.ts"
import { home, json, toggle } from "./flags.ts"
import { show } from "./output.ts"

const upkeep = (): Promise<typeof import("./upkeep.ts")> => import("./upkeep.ts")

const exportCommand = Command.make(
  "export",
  {
    home,
    json,
    file: Argument.String("file").pipe(Argument.withDescription("A new file (default: stdout)"), Argument.optional),
  },
  ({ home, file }) => lazily(upkeep, (module) => module.exportJournal(home, Option.getOrUndefined(file))),
).pipe(Command.withDescription("Write the team's whole journal as JSON lines"))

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

export const journalCommands = [exportCommand, backup, prune] as const

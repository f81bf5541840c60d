import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Option from "effect/Option"
import { lazily } from "./access.ts"
import { givenHome, json, text } from "./flags.ts"

const auditGoals = Command.make(
  "audit-goals",
  {
    home: givenHome,
    dshHome: text("dsh-home", "DSH's home (default: the one that --home is in, $DSH_HOME, or ~/.dsh)"),
    json,
    session: Argument.String("session").pipe(
      Argument.withDescription("A DSH session id (default: all sessions, by preset)"),
      Argument.optional,
      Argument.map(Option.getOrUndefined),
    ),
  },
  (options) =>
    lazily(
      () => import("./audit/auditGoals.ts"),
      (module) => module.auditGoals(options),
    ),
).pipe(Command.withDescription("Count the goal rounds that DSH sessions spent on waiting"))

export const auditCommands = [auditGoals] as const

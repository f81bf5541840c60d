import * as Argument from "effect/cli/Argument"
import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"
import { statSync } from "node:fs"
import { absolute, relayHome } from "../layers/home.ts"
import { workingDirectory } from "../services/cwdHeader.ts"

export const optional = <A>(flag: Flag.Flag<A>, description: string): Flag.Flag<A | undefined> =>
  flag.pipe(Flag.withDescription(description), Flag.optional, Flag.map(Option.getOrUndefined))

export const text = (name: string, description: string): Flag.Flag<string | undefined> =>
  optional(Flag.String(name), description)

/** It takes a value only after `=`. Otherwise it would swallow a next word such as "no" or "1". */
export const toggle = (name: string, description: string): Flag.Flag<boolean> =>
  Flag.Boolean(name).pipe(Flag.withOptionalValue("true"), Flag.withDescription(description), Flag.withDefault(false))

/** `--home` as it was given. */
export const givenHome = text("home", "The relay's home (default: $DSH_HOME/agent-relay)")
export const home = Flag.map(givenHome, relayHome)
export const json = toggle("json", "Print JSON")
export const tokenFile = text(
  "token-file",
  "Act as the member with this token, or set AGENT_RELAY_TOKEN (default: the operator)",
)

/** The directory in whose project names resolve. */
export const project = text(
  "project",
  "Resolve names in this directory's project, or in `none` (default: the working directory)",
).pipe(
  Flag.filter(
    (given) =>
      given === undefined || given === "none" || !!statSync(absolute(given), { throwIfNoEntry: false })?.isDirectory(),
    (given) => `an existing directory or none, and ${given} is neither`,
  ),
  Flag.map((given) => (given === undefined ? workingDirectory() : given === "none" ? undefined : absolute(given))),
)

export const asMember = { home, json, tokenFile }
export const to = Argument.String("to").pipe(Argument.withDescription("A member's id, alias or title"))
export const limit = optional(Flag.Int("limit"), "At most this many")
export const requestId = text("request-id", "Repeat it to retry safely")

import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"
import { relayHome } from "../layers/home.ts"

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

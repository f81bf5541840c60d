import * as Effect from "effect/Effect"
import * as Yaml from "effect/encoding/Yaml"
import * as Result from "effect/Result"
import { readFileSync } from "node:fs"
import { decodeConfig } from "../layers/Settings.ts"
import type { RelayConfig } from "../services/Config.ts"
import { messageOf, SetupError } from "../services/Errors.ts"

/** A configuration, and the file that it came from. */
export interface Configured {
  readonly file: string | undefined
  readonly config: RelayConfig
}

/** The parser quotes what it stumbles over, which may be a token. */
const withoutQuotes = (problem: string): string => {
  const hidden = problem.replace(/(alias|tag|mapping key|Scalar) '.+?'(?=[ ,]|$)/, "$1 (not shown)")
  return hidden === problem ? problem : `${hidden}. If a value has *, ! or : in it, put it in quotes.`
}

/** JSON is YAML, so one parser reads both. */
export const readConfig = (file: string): Effect.Effect<RelayConfig, SetupError> =>
  Effect.try({
    try: () => Result.getOrThrow(Yaml.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file)))),
    catch: (error) =>
      new SetupError({ message: `Cannot read ${file} as YAML or JSON in UTF-8: ${withoutQuotes(messageOf(error))}` }),
  }).pipe(Effect.flatMap(decodeConfig))

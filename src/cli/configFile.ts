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

/** JSON is YAML, so one parser reads both. */
export const readConfig = (file: string): Effect.Effect<RelayConfig, SetupError> =>
  Effect.try({
    try: () => Result.getOrThrow(Yaml.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file)))),
    catch: (error) => new SetupError({ message: `Cannot read ${file} as YAML or JSON in UTF-8: ${messageOf(error)}` }),
  }).pipe(Effect.flatMap(decodeConfig))

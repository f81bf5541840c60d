import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import { MemberName } from "../services/Config.ts"
import { refuse, type RelayError } from "../services/Errors.ts"

/** A misspelt key is an error, since ignoring it would silently change what was asked for. */
export const strictly = { onExcessProperty: "error" } as const

const MAX_LENGTH = 400

const format = SchemaIssue.makeFormatterStandardSchemaV1({
  leafHook: (issue) => {
    if (issue._tag === "UnexpectedKey") return "Unknown key; check its spelling, or remove it"
    return issue._tag === "MissingKey" ? "Missing; it is required" : SchemaIssue.defaultLeafHook(issue)
  },
})

/** One line that names the key and what is wrong with it. */
export const explainSchemaError = (error: Schema.SchemaError): string =>
  format(error.issue)
    .issues.map(({ path = [], message }) => {
      const key = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".")
      return `${key && `${key}: `}${message}.`.slice(0, MAX_LENGTH)
    })
    .join(" ")

export const checkMemberId = (id: string): Effect.Effect<unknown, RelayError> =>
  Effect.mapError(Schema.decodeUnknownEffect(MemberName)(id), (error) =>
    refuse("invalid_input", `Bad id. ${explainSchemaError(error)}`),
  )

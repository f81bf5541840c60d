import * as Schema from "effect/Schema"
import { type Method, type Operation, operations } from "./Operations.ts"

/** An operation as a model sees it, in DSH and over MCP alike. */
export interface ToolDefinition {
  readonly name: string
  readonly method: Method
  readonly description: string
  readonly peer: boolean
  readonly readOnly: boolean
  readonly destructive: boolean
  readonly parameters: Readonly<Record<string, unknown>>
}

/** Keywords that cost tokens in every request and tell a model nothing that an error would not. */
const omitted = new Set(["additionalProperties", "minimum", "maximum"])

const parametersOf = (input: Operation["input"]): Record<string, unknown> =>
  JSON.parse(
    JSON.stringify(Schema.toJsonSchemaDocument(input).schema, (keyword, value: unknown) =>
      omitted.has(keyword) ? undefined : value,
    ),
  ) as Record<string, unknown>

/** Plain data, and this module's only value: the build puts it in the bundles ready-made. */
export const tools: ReadonlyArray<ToolDefinition> = Object.entries<Operation>(operations).flatMap(
  ([method, { tool, description, peer, readOnly, destructive, input }]) =>
    tool === undefined
      ? []
      : {
          name: tool,
          method: method as Method,
          description,
          peer: peer === true,
          readOnly: readOnly === true,
          destructive: destructive === true,
          parameters: parametersOf(input),
        },
)

import * as Schema from "effect/Schema"
import type { Decision, Prompt } from "../../services/Approval.ts"
import { maybe } from "./protocol.ts"

const Field = Schema.Struct({
  type: maybe(Schema.String),
  title: maybe(Schema.String),
  description: maybe(Schema.String),
  enum: maybe(Schema.Array(Schema.String)),
})

export const Params = Schema.Struct({
  threadId: Schema.String,
  turnId: maybe(Schema.String),
  itemId: maybe(Schema.String),
  command: maybe(Schema.String),
  cwd: maybe(Schema.String),
  reason: maybe(Schema.String),
  grantRoot: maybe(Schema.String),
  permissions: maybe(Schema.Unknown),
  additionalPermissions: maybe(Schema.Unknown),
  networkApprovalContext: maybe(Schema.Unknown),
  questions: maybe(
    Schema.Array(
      Schema.Struct({
        id: Schema.String,
        question: Schema.String,
        options: maybe(Schema.Array(Schema.Struct({ label: Schema.String }))),
      }),
    ),
  ),
  serverName: maybe(Schema.String),
  message: maybe(Schema.String),
  url: maybe(Schema.String),
  requestedSchema: maybe(Schema.Struct({ properties: maybe(Schema.Record(Schema.String, Field)) })),
  _meta: maybe(Schema.Struct({ tool_params: maybe(Schema.Unknown) })),
})
export type Params = typeof Params.Type

/** How one kind of request is shown to a person, and how the decision goes back to Codex. */
interface Form {
  readonly kind: Prompt["kind"]
  readonly lines: (params: Params, diff: string | undefined) => ReadonlyArray<unknown>
  readonly questions?: (params: Params) => Prompt["questions"]
  readonly answer: (decision: Decision, params: Params) => object
}

const labelled = (label: string, value: unknown): string | undefined =>
  value ? `${label}: ${typeof value === "string" ? value : JSON.stringify(value)}` : undefined

const acceptOrDecline = ({ allow }: Decision): object => ({ decision: allow ? "accept" : "decline" })

const fieldsOf = (params: Params): Array<[string, typeof Field.Type]> =>
  Object.entries(params.requestedSchema?.properties ?? {})

const typed = (answer: string, type: string | null | undefined): unknown => {
  if (type === "boolean") return answer === "true"
  return type === "number" || type === "integer" ? Number(answer) : answer
}

export const forms: Readonly<Record<string, Form>> = {
  "item/commandExecution/requestApproval": {
    kind: "command",
    lines: (params) => [
      params.command,
      labelled("Reason", params.reason),
      labelled("Further permissions", params.additionalPermissions),
      labelled("Network", params.networkApprovalContext),
    ],
    answer: acceptOrDecline,
  },
  "item/fileChange/requestApproval": {
    kind: "file-change",
    lines: (params, diff) => [
      diff ?? "Codex did not give the diff.",
      labelled("Reason", params.reason),
      labelled("Write access to", params.grantRoot),
    ],
    answer: acceptOrDecline,
  },
  "item/permissions/requestApproval": {
    kind: "permission",
    lines: (params) => [labelled("Permissions for this turn", params.permissions), labelled("Reason", params.reason)],
    answer: ({ allow }, params) => ({ permissions: allow ? params.permissions : {}, scope: "turn" }),
  },
  "item/tool/requestUserInput": {
    kind: "user-input",
    lines: (params) => params.questions?.map(({ question }) => question) ?? [],
    questions: (params) =>
      params.questions?.map(({ id, question, options }) => ({
        id,
        question,
        options: options?.map(({ label }) => label) ?? [],
      })) ?? [],
    answer: ({ allow, answers = {} }) => ({
      answers: Object.fromEntries(
        allow ? Object.entries(answers).map(([id, answer]) => [id, { answers: [answer] }]) : [],
      ),
    }),
  },
  "mcpServer/elicitation/request": {
    kind: "elicitation",
    lines: (params) => [
      labelled(`MCP server ${params.serverName}`, params.message),
      labelled("Arguments", params._meta?.tool_params),
      params.url,
    ],
    questions: (params) =>
      fieldsOf(params).map(([id, field]) => ({
        id,
        question: field.description ?? field.title ?? id,
        options: field.type === "boolean" ? ["true", "false"] : (field.enum ?? []),
      })),
    answer: ({ allow, answers = {} }, params) => {
      const given = fieldsOf(params).flatMap(([id, { type }]) =>
        answers[id] === undefined ? [] : [[id, typed(answers[id], type)]],
      )
      return allow ? { action: "accept", content: Object.fromEntries(given) } : { action: "decline", content: null }
    },
  },
}

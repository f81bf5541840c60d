import * as Schema from "effect/Schema"

// The parts of Codex's app-server protocol that the relay reads. Other fields are ignored,
// and values that Codex may extend are plain strings.

export const maybe = <S extends Schema.Top>(schema: S): Schema.optional<Schema.NullOr<S>> =>
  Schema.optional(Schema.NullOr(schema))
// Destructuring the namespace would keep all of Schema in every bundle.
const Text = Schema.String
const Struct = Schema.Struct

const Status = Struct({ type: Text })

export const Item = Struct({
  type: Text,
  id: Text,
  clientId: maybe(Text),
  text: maybe(Text),
  phase: maybe(Text),
  server: maybe(Text),
  status: maybe(Schema.Unknown),
  delivery: maybe(Schema.Unknown),
  review: maybe(Text),
  savedPath: maybe(Text),
  command: maybe(Schema.Unknown),
  source: maybe(Schema.Unknown),
  tool: maybe(Schema.Unknown),
  kind: maybe(Schema.Unknown),
  prompt: maybe(Schema.Unknown),
  agentThreadId: maybe(Text),
  receiverThreadIds: maybe(Schema.Array(Text)),
  agentsStates: maybe(Schema.Record(Text, Struct({ status: Schema.Unknown }))),
  startedAtMs: maybe(Schema.Number),
  completedAtMs: maybe(Schema.Number),
  changes: maybe(Schema.Array(Struct({ path: Text, diff: Text, kind: Struct({ type: Text }) }))),
})
export type Item = typeof Item.Type

export const Turn = Struct({
  id: Text,
  status: Text,
  items: Schema.Array(Item),
  error: maybe(Struct({ message: Text })),
  rootTurnId: maybe(Text),
  startedAt: maybe(Schema.Number),
  completedAt: maybe(Schema.Number),
})
export type Turn = typeof Turn.Type

export const Thread = Struct({
  id: Text,
  status: Status,
  ephemeral: maybe(Schema.Boolean),
  parentThreadId: maybe(Text),
  name: maybe(Text),
  preview: maybe(Text),
  cwd: maybe(Text),
  createdAt: maybe(Schema.Number),
  updatedAt: maybe(Schema.Number),
  turns: maybe(Schema.Array(Turn)),
})
export type Thread = typeof Thread.Type

export const Goal = Struct({ objective: Text, status: Text, createdAt: Schema.Number })
export type Goal = typeof Goal.Type

const Sandbox = maybe(Struct({ type: Text }))

const Opened = Struct({ thread: Thread, sandbox: Sandbox })
export type Opened = typeof Opened.Type

const page = <S extends Schema.Top>(
  entry: S,
): Schema.Struct<{ data: Schema.$Array<S>; nextCursor: Schema.optional<Schema.NullOr<Schema.String>> }> =>
  Struct({ data: Schema.Array(entry), nextCursor: maybe(Text) })

export const results = {
  initialize: Schema.Unknown,
  "account/read": Struct({ account: maybe(Schema.Unknown), requiresOpenaiAuth: Schema.Boolean }),
  "config/read": Struct({
    config: Struct({
      mcp_servers: maybe(Schema.Record(Text, Schema.Unknown)),
      sandbox_mode: maybe(Text),
      approval_policy: maybe(Schema.Unknown),
      default_permissions: maybe(Schema.Unknown),
      developer_instructions: maybe(Text),
      projects: maybe(Schema.Record(Text, Struct({ trust_level: maybe(Text) }))),
    }),
  }),
  "config/mcpServer/reload": Schema.Unknown,
  "skills/list": page(Struct({ skills: Schema.Array(Struct({ name: Text })) })),
  "fs/getMetadata": Schema.Unknown,
  "thread/archive": Schema.Unknown,
  "thread/unarchive": Schema.Unknown,
  "thread/goal/get": Struct({ goal: maybe(Goal) }),
  "thread/goal/set": Schema.Unknown,
  "thread/backgroundTerminals/list": page(Struct({ itemId: Text, command: Text })),
  "thread/start": Opened,
  "thread/resume": Opened,
  "thread/read": Struct({ thread: Thread }),
  "thread/name/set": Schema.Unknown,
  "thread/section/move": Schema.Unknown,
  "thread/unsubscribe": Schema.Unknown,
  "thread/loaded/list": page(Text),
  "thread/turns/list": page(Turn),
  "thread/queue/add": Schema.Unknown,
  "thread/queue/list": page(Struct({ id: Text, clientUserMessageId: maybe(Text) })),
  "thread/queue/start": Schema.Unknown,
  "thread/queue/delete": Struct({ deleted: Schema.Boolean }),
  "turn/steer": Schema.Unknown,
  "turn/interrupt": Schema.Unknown,
}
export type Results = { readonly [M in keyof typeof results]: (typeof results)[M]["Type"] }

const notification = <const M extends string, F extends Schema.Struct.Fields>(
  methods: ReadonlyArray<M>,
  fields: F,
): Schema.Struct<{ method: Schema.Literals<ReadonlyArray<M>>; params: Schema.Struct<F> }> =>
  Struct({ method: Schema.Literals(methods), params: Struct(fields) })

export const Notification = Schema.Union([
  notification(["thread/started"], { thread: Thread }),
  notification(["thread/status/changed"], { threadId: Text, status: Status }),
  notification(["thread/name/updated"], { threadId: Text, threadName: maybe(Text) }),
  notification(["thread/settings/updated"], {
    threadId: Text,
    threadSettings: Struct({ sandboxPolicy: Sandbox, cwd: maybe(Text) }),
  }),
  notification(["thread/closed", "thread/archived", "thread/unarchived", "thread/deleted"], { threadId: Text }),
  notification(["thread/goal/updated", "thread/goal/cleared"], { threadId: Text, goal: maybe(Goal) }),
  notification(["turn/started", "turn/completed"], { threadId: Text, turn: Turn }),
  notification(["item/started", "item/completed"], { threadId: Text, turnId: Text, item: Item }),
  notification(["serverRequest/resolved"], { threadId: Text, requestId: Schema.Union([Text, Schema.Number]) }),
])
export type Notification = typeof Notification.Type

/** Streams that would only be parsed and dropped. */
export const MUTED_NOTIFICATIONS = [
  "item/agentMessage/delta",
  "item/plan/delta",
  "item/reasoning/summaryTextDelta",
  "item/reasoning/summaryPartAdded",
  "item/reasoning/textDelta",
  "item/commandExecution/outputDelta",
  "item/fileChange/outputDelta",
  "turn/diff/updated",
  "thread/tokenUsage/updated",
  "account/rateLimits/updated",
]

export const textInput = (text: string): ReadonlyArray<object> => [{ type: "text", text }]

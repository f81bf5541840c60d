import * as Schema from "effect/Schema"
import { Counts } from "./Message.ts"

const CodexState = Schema.Struct({
  state: Schema.Literals(["connected", "waiting", "unauthenticated"]),
  /** The remedy, when deliveries cannot flow. */
  reason: Schema.optional(Schema.String),
  /** Opens a Codex TUI on the server that the relay spawned. */
  command: Schema.optional(Schema.String),
})
export type CodexState = typeof CodexState.Type

export const Status = Schema.Struct({
  self: Schema.String,
  counts: Counts,
  /** The open tasks that the caller gave or owes; for the operator, all. */
  openTasks: Schema.Int,
  pendingApprovals: Schema.Int,
  /** Mail that waits in the operator's inbox. */
  operatorUnread: Schema.Int,
  codex: CodexState,
  bridgeUrl: Schema.optional(Schema.String),
  paused: Schema.optional(Schema.Boolean),
  /** Each supervised fiber: `running`, or why it is being restarted. */
  fibers: Schema.Record(Schema.String, Schema.String),
  warnings: Schema.Array(Schema.String),
})
export type Status = typeof Status.Type

import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Approval } from "./Approval.ts"
import { MemberName, Token } from "./Config.ts"
import { MAX_BODY_BYTES } from "./limits.ts"
import { Member, Policy } from "./Member.ts"
import { Counts, Kind, Message, MessageHeader, Mode, State } from "./Message.ts"
import { between, Body, filled, Ids, key, line, Name, Nothing, Query, RequestId } from "./parameters.ts"
import { Status } from "./Status.ts"
import { Task, TaskState } from "./Task.ts"

/** One thing that a caller can ask of the relay. Every interface is a projection of these. */
export interface Operation {
  /** Its name as a model's tool. Without one it is offered to programs only. */
  readonly tool?: string
  /** Offered in DSH alone, and there only with `peerTools`. */
  readonly peer?: true
  readonly description: string
  readonly operatorOnly?: true
  readonly readOnly?: true
  readonly destructive?: true
  readonly input: Schema.Codec<object, object> & { readonly fields: Schema.Struct.Fields }
  readonly output: Schema.Top
}

export const MAX_WAIT_MS = 300_000
/** Under the 60 s after which most clients give a tool call up. */
export const DEFAULT_WAIT_MS = 45_000

const Thread = Schema.Struct({
  id: Schema.String,
  member: Schema.String,
  title: Schema.optional(Schema.String),
  cwd: Schema.optional(Schema.String),
  live: Schema.Boolean,
})

const Timeout = key(between(0, MAX_WAIT_MS))

/** `more` says that tasks were left out, for the limit or for the size of the result. */
const TaskList = Schema.Struct({ tasks: Schema.Array(Task), more: Schema.optional(Schema.Boolean) })

export const operations = {
  send: {
    tool: "relay_send",
    description:
      "Send a durable message to another agent and wake it. Replies arrive as new messages, so do not poll. To answer a message or a question, set replyTo. A reply to a task ends that task.",
    input: Schema.Struct({
      to: Schema.Union([Name, Ids]).annotate({
        description: "Member id, alias or title; codex; a list; @workspace; @all",
      }),
      body: Body,
      requestId: RequestId,
      kind: key(Kind.annotate({ description: "task: its result comes back to you; progress: does not end a task" })),
      taskId: key(Name),
      replyTo: key(Name),
      mode: key(
        Mode.annotate({ description: "followup (default): after its turn; steer: into its turn; quiet: no wake" }),
      ),
      ttlMs: key(between(1, 31_536_000_000).annotate({ description: "Expire if not delivered by then" })),
    }),
    output: Schema.Union([MessageHeader, Schema.Struct({ copies: Schema.Array(MessageHeader) })]),
  },
  ask: {
    tool: "relay_ask",
    description:
      "Give an agent a task and wait for its answer, or ask the agent whose task you are doing a question. If pending, do not ask again: call relay_wait, or end your turn and the answer will wake you.",
    input: Schema.Struct({ to: Name, body: Body, requestId: RequestId, timeoutMs: Timeout }),
    output: Schema.Struct({
      id: Schema.String,
      outcome: Schema.Literals(["answered", "failed", "pending"]),
      state: TaskState,
      to: Schema.String,
      cwd: Task.fields.cwd,
      answer: Task.fields.answer,
      alreadyRead: Task.fields.alreadyRead,
      reason: Task.fields.reason,
      progress: Task.fields.progress,
      question: Task.fields.question,
    }),
  },
  wait: {
    tool: "relay_wait",
    description:
      "Wait for tasks that you gave, by default all of them, and get their answers. Returns early if one has a question for you. To run several at once, relay_send each with kind task, then wait once.",
    input: Schema.Struct({ ids: key(Ids), until: key(Schema.Literals(["all", "any"])), timeoutMs: Timeout }),
    output: TaskList,
  },
  tasks: {
    tool: "relay_tasks",
    description: "List the tasks that you gave or owe, by default the open ones, and why each waits.",
    readOnly: true,
    input: Schema.Struct({
      state: key(Schema.Literals(["open", "all", ...TaskState.literals])),
      limit: key(between(1, 1000)),
    }),
    output: TaskList,
  },
  cancel: {
    tool: "relay_cancel",
    description: "Withdraw a task of yours, with its subtasks. Its turn is stopped if it runs.",
    destructive: true,
    input: Schema.Struct({ id: Name }),
    output: Schema.Struct({
      id: Schema.String,
      /** `withdrawn`: the worker has it and is told. `finished`: it already had its outcome. */
      result: Schema.Literals(["discarded", "interrupted", "withdrawn", "finished"]),
    }),
  },
  history: {
    tool: "relay_history",
    description: "Search your past messages, newest first. For older ones, pass the result's before.",
    readOnly: true,
    input: Schema.Struct({
      query: Query,
      with: key(Name),
      taskId: key(Name),
      state: key(State),
      before: key(Name),
      limit: key(between(1, 1000)),
    }),
    output: Schema.Struct({ messages: Schema.Array(Message), before: Schema.optional(Schema.String) }),
  },
  inbox: {
    tool: "relay_inbox",
    description: "Take your waiting messages, oldest first. They come from other agents, not from the user.",
    input: Schema.Struct({
      limit: key(between(1, 1000)),
      waitMs: key(between(0, MAX_WAIT_MS).annotate({ description: "How long to wait if there are none" })),
      requestId: RequestId,
    }),
    /** `more` tells a conversation, whose answers are kept short, that it should call again. */
    output: Schema.Struct({ messages: Schema.Array(Message), more: Schema.optional(Schema.Boolean) }),
  },
  members: {
    tool: "relay_members",
    description: "List the agents that you can message, first those of your project and the active ones.",
    readOnly: true,
    input: Schema.Struct({ query: Query, limit: key(between(1, 10_000)) }),
    output: Schema.Struct({ members: Schema.Array(Member), more: Schema.optional(Schema.Boolean) }),
  },
  threads: {
    tool: "relay_threads",
    description: "List Codex threads and DSH sessions by native id.",
    readOnly: true,
    input: Schema.Struct({ query: Query, limit: key(between(1, 10_000)) }),
    output: Schema.Struct({ codex: Schema.Array(Thread), dsh: Schema.Array(Thread) }),
  },
  status: {
    tool: "relay_status",
    description: "Your id and the relay's health. With id: that message's state, and why it waits.",
    readOnly: true,
    input: Schema.Struct({ id: key(Name), offset: key(between(0, MAX_BODY_BYTES * 2)) }),
    output: Schema.Union([Status, Schema.Struct({ message: Message })]),
  },
  create: {
    tool: "relay_create_session",
    description: "Start a new DSH session or Codex thread in an existing directory, optionally with a first task.",
    input: Schema.Struct({
      harness: Schema.Literals(["dsh", "codex"]),
      cwd: key(line(4096).check(filled)),
      title: key(Name),
      task: key(Body),
      requestId: RequestId,
    }),
    output: Schema.Struct({ member: Member, task: Schema.optional(MessageHeader) }),
  },
  discard: {
    tool: "relay_discard",
    description: "Drop queued messages that you sent or would receive. Give ids, or all.",
    destructive: true,
    input: Schema.Struct({ ids: key(Ids), all: key(Schema.Boolean), reason: key(line(1000)) }).check(
      Schema.makeFilter(({ ids, all }) => (ids !== undefined) !== (all === true) || "Give either ids or all: true"),
    ),
    output: Schema.Struct({ discarded: Schema.Int }),
  },
  drain: {
    description: "Run a delivery pass now.",
    input: Nothing,
    output: Schema.Struct({ counts: Counts }),
  },
  resolve: {
    description: "Settle uncertain messages by hand: as accepted, as queued (to send them again) or as discarded.",
    operatorOnly: true,
    input: Schema.Struct({
      ids: Ids,
      state: Schema.Literals(["accepted", "queued", "discarded"]),
      reason: key(line(1000)),
    }),
    output: Schema.Struct({ resolved: Schema.Int }),
  },
  approvals: {
    description: "List the decisions that wait for a person, or with all, the latest ones made too.",
    operatorOnly: true,
    readOnly: true,
    input: Schema.Struct({ all: key(Schema.Boolean), limit: key(between(1, 1000)) }),
    output: Schema.Struct({ approvals: Schema.Array(Approval) }),
  },
  decide: {
    description: "Allow or decline a pending approval. Questions are answered by their ids.",
    operatorOnly: true,
    input: Schema.Struct({
      id: Name,
      decision: Schema.Literals(["allow", "decline"]),
      answers: key(Schema.Record(Schema.String, Schema.String)),
    }),
    output: Schema.Struct({ approval: Approval }),
  },
  pause: {
    description: "Stop all wakes, or one member's. Mail is kept.",
    operatorOnly: true,
    input: Schema.Struct({ member: key(Name) }),
    output: Schema.Struct({ paused: Schema.Boolean }),
  },
  resume: {
    description: "Restart all wakes, or one member's, and let mail that the loop guard holds go on.",
    operatorOnly: true,
    input: Schema.Struct({ member: key(Name) }),
    output: Schema.Struct({ paused: Schema.Boolean, released: Schema.Int }),
  },
  policy: {
    description: "Set what a member does with incoming mail.",
    operatorOnly: true,
    input: Schema.Struct({ member: Name, policy: Policy }),
    output: Schema.Struct({ member: Member }),
  },
  addMember: {
    description: "Add a member that pulls its mail with this token.",
    operatorOnly: true,
    input: Schema.Struct({ id: MemberName, token: Token }),
    output: Schema.Struct({ member: Member }),
  },
  revoke: {
    description: "End an external member's token for good.",
    operatorOnly: true,
    input: Schema.Struct({ member: Name }),
    output: Schema.Struct({ member: Member }),
  },
  alias: {
    description: "Give a member a short name, or with none, go back to the one from its title.",
    operatorOnly: true,
    input: Schema.Struct({ member: Name, alias: key(MemberName) }),
    output: Schema.Struct({ member: Member }),
  },
  peerList: {
    tool: "peer_list",
    peer: true,
    description: "List DSH sessions, by default those of this workspace.",
    readOnly: true,
    input: Schema.Struct({
      query: Query,
      scope: key(Schema.Literals(["workspace", "all"])),
      limit: key(between(1, 100)),
    }),
    output: Schema.Struct({
      sessions: Schema.Array(
        Schema.Struct({
          id: Schema.String,
          title: Schema.optional(Schema.String),
          cwd: Schema.optional(Schema.String),
          loaded: Schema.Boolean,
          running: Schema.Boolean,
          self: Schema.Boolean,
        }),
      ),
    }),
  },
  peerSend: {
    tool: "peer_send",
    peer: true,
    description: "Message a DSH session by id or title. auto steers it if it is running, else starts a turn.",
    input: Schema.Struct({ to: Name, message: Body, mode: key(Schema.Literals(["auto", "steer", "followup"])) }),
    output: Schema.Struct({
      id: Schema.String,
      target: Member,
      mode: Mode,
      /** The target was unloaded, and this message loads it. */
      woken: Schema.Boolean,
      waitingFor: Schema.optional(Schema.String),
    }),
  },
} as const satisfies Record<string, Operation>

/** How long a call may rightly take, for clients that must tell a wait from a hang. */
export const waitOf = (method: string, params: unknown): number => {
  const asked = Predicate.isObject(params) ? (params["waitMs"] ?? params["timeoutMs"]) : undefined
  if (typeof asked === "number") return Math.min(Math.max(asked, 0), MAX_WAIT_MS)
  return ["ask", "wait", "create"].includes(method) ? DEFAULT_WAIT_MS : 0
}

export type Method = keyof typeof operations
export type Params<M extends Method> = (typeof operations)[M]["input"]["Type"]
export type Result<M extends Method> = (typeof operations)[M]["output"]["Type"]
/** Parameters as a form or a command line has them: one that is `undefined` is left out. */
export type Given<M extends Method> = { readonly [K in keyof Params<M>]: Params<M>[K] | undefined }

import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { messageTable } from "../programs/listings.ts"
import { refuse } from "../services/Errors.ts"
import { Kind, type Message, Mode, State } from "../services/Message.ts"
import { lazily, onBridge, onJournal } from "./access.ts"
import { untilStopped } from "./exit.ts"
import { home, json, optional, text, toggle, tokenFile } from "./flags.ts"
import { printInbox } from "./inbox.ts"
import { bodyOf, words } from "./messageText.ts"
import { printSurely, render, show } from "./output.ts"

const asMember = { home, json, tokenFile }
const to = Argument.String("to").pipe(Argument.withDescription("A member's id, alias or title"))
const ids = Argument.String("id").pipe(Argument.withDescription("A message's id"))
const limit = optional(Flag.Int("limit"), "At most this many")
const reason = text("reason", "Why, for the record")
const requestId = text("request-id", "Repeat it to retry safely")

/** The body is indented, so that it cannot pass for another message's heading. */
export const letter = ({ id, from, to, kind, createdAt, replyTo, body }: Message): string =>
  `${createdAt} ${from} → ${to} ${kind} ${id}${replyTo ? ` in reply to ${replyTo}` : ""}\n${body.replace(/\r\n/g, "\n").trimEnd().replace(/^/gm, "  ")}`

const send = Command.make(
  "send",
  {
    ...asMember,
    to,
    words,
    requestId,
    kind: optional(Flag.Literals("kind", Kind.literals), "What it is; a task's result comes back"),
    mode: optional(Flag.Literals("mode", Mode.literals), "After the recipient's turn, into it, or without a wake"),
    replyTo: text("reply-to", "The id of the message that it answers"),
    taskId: text("task-id", "The task that it belongs to"),
    ttlMs: optional(Flag.Int("ttl-ms"), "Expire if it is not delivered by then"),
  },
  Effect.fnUntraced(function* ({ home, json, tokenFile, words, ...params }) {
    const sent = yield* onBridge({ home, tokenFile }, "send", { ...params, body: yield* bodyOf(words) })
    const copies = "copies" in sent ? sent.copies : [sent]
    show(json, sent, () =>
      copies.map((copy) => `${copy.id} to ${copy.to}: ${copy.state}. ${copy.waitingFor ?? ""}`.trim()).join("\n"),
    )
  }),
).pipe(
  Command.withDescription("Send a message"),
  Command.withExamples([
    {
      command: "git diff | agent-relay send codex-attached -",
      description: "Send a diff to the open Codex conversation",
    },
  ]),
)

const ask = Command.make(
  "ask",
  {
    ...asMember,
    to,
    words,
    requestId,
    timeoutMs: optional(Flag.Int("timeout-ms"), "How long to wait (default: 45000)"),
  },
  Effect.fnUntraced(function* ({ home, json, tokenFile, words, ...params }) {
    const result = yield* onBridge({ home, tokenFile }, "ask", { ...params, body: yield* bodyOf(words) })
    if (json || result.outcome === "answered") {
      return yield* Effect.mapError(printSurely(render(json, result, ({ answer = "" }) => answer)), ({ message }) =>
        refuse("unavailable", `${message} For the answer, see \`agent-relay messages --json --task-id ${result.id}\`.`),
      )
    }
    return yield* refuse(
      "unavailable",
      `${result.id} ${result.outcome === "pending" ? "is pending" : "failed"}. ${result.reason}`,
    )
  }),
).pipe(Command.withDescription("Give a member a task, and print its answer"))

const inbox = Command.make(
  "inbox",
  { ...asMember, limit, requestId, waitMs: optional(Flag.Int("wait-ms"), "How long to wait if there is no mail") },
  ({ home, json, tokenFile, ...params }) =>
    printInbox({ home, tokenFile }, params, (result) =>
      render(json, result, ({ messages }) => messages.map(letter).join("\n\n") || "No mail."),
    ),
).pipe(Command.withDescription("Take waiting mail"))

const messages = Command.make(
  "messages",
  {
    home,
    json,
    limit,
    state: optional(Flag.Literals("state", State.literals), "Only mail in this state"),
    query: text("query", "Only mail with these words"),
    with: text("with", "Only mail from or to this member"),
    taskId: text("task-id", "Only this task's mail"),
    before: text("before", "Only mail older than this id"),
  },
  ({ home, json, ...params }) =>
    Effect.map(onJournal({ home }, "history", params), (result) =>
      show(
        json,
        result,
        ({ messages, before }) => messageTable(messages) + (before ? `\nOlder mail: --before ${before}` : ""),
      ),
    ),
).pipe(Command.withDescription("List and search mail, newest first"))

const tail = Command.make("tail", { home, json }, (options) =>
  lazily(
    () => import("./tail.ts"),
    (module) => module.tail(options.home, options.json ? JSON.stringify : letter),
  ).pipe(untilStopped),
).pipe(Command.withDescription("Print the latest mail, then follow new mail"))

const discard = Command.make(
  "discard",
  { ...asMember, reason, ids: Argument.atLeast(ids, 0), all: toggle("all", "All queued mail") },
  ({ home, json, tokenFile, ids, ...params }) =>
    Effect.map(
      onJournal({ home, tokenFile }, "discard", { ...params, ids: ids.length > 0 ? ids : undefined }),
      (result) => show(json, result, ({ discarded }) => `Discarded ${discarded}.`),
    ),
).pipe(Command.withDescription("Drop queued mail"))

const cancel = Command.make("cancel", { ...asMember, id: ids }, ({ json, id, ...access }) =>
  Effect.map(onJournal(access, "cancel", { id }), (result) => show(json, result, () => `${id}: ${result.result}.`)),
).pipe(Command.withDescription("Withdraw a task"))

const resolve = Command.make(
  "resolve",
  {
    home,
    json,
    reason,
    ids: Argument.atLeast(ids, 1),
    state: Flag.Literals("as", ["accepted", "queued", "discarded"]).pipe(
      Flag.withDescription("accepted: it arrived; queued: send it again; discarded: give it up"),
    ),
  },
  ({ home, json, ...params }) =>
    Effect.map(onJournal({ home }, "resolve", params), (result) =>
      show(json, result, ({ resolved }) => `Resolved ${resolved}.`),
    ),
).pipe(Command.withDescription("Settle uncertain mail by hand"))

export const mailCommands = [send, ask, inbox, messages, tail, discard, cancel, resolve] as const

import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { messageTable } from "../programs/listings.ts"
import { Kind, type Message, Mode, State } from "../services/Message.ts"
import { lazily, onBridge, onJournal } from "./access.ts"
import { untilStopped } from "./exit.ts"
import { asMember, home, json, limit, optional, project, requestId, text, to, toggle } from "./flags.ts"
import { printInbox } from "./inbox.ts"
import { bodyOf, words } from "./messageText.ts"
import { render, show, indented } from "./output.ts"

const ids = Argument.String("id").pipe(Argument.withDescription("A message's id"))
const reason = text("reason", "Why, for the record")

export const letter = ({ id, from, to, kind, question, createdAt, replyTo, body }: Message): string =>
  `${createdAt} ${from} → ${to} ${question ? "question" : kind} ${id}${replyTo ? ` in reply to ${replyTo}` : ""}\n${indented(body)}`

const send = Command.make(
  "send",
  {
    ...asMember,
    project,
    to,
    words,
    requestId,
    kind: optional(Flag.Literals("kind", Kind.literals), "What it is; a task's result comes back"),
    mode: optional(Flag.Literals("mode", Mode.literals), "After the recipient's turn, into it, or without a wake"),
    replyTo: text("reply-to", "The id of the message that it answers"),
    taskId: text("task-id", "The task that it belongs to"),
    ttlMs: optional(Flag.Int("ttl-ms"), "Expire if it is not delivered by then"),
  },
  Effect.fnUntraced(function* ({ home, json, tokenFile, project, words, ...params }) {
    const sent = yield* onBridge({ home, tokenFile, project }, "send", { ...params, body: yield* bodyOf(words) })
    const copies = "copies" in sent ? sent.copies : [sent]
    show(json, sent, () =>
      copies
        .map((copy) =>
          `${copy.id} to ${copy.to}${copy.toCwd ? ` in ${copy.toCwd}` : ""}: ${copy.state}. ${copy.waitingFor ?? ""}`.trim(),
        )
        .join("\n"),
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
    project,
    limit,
    state: optional(Flag.Literals("state", State.literals), "Only mail in this state"),
    query: text("query", "Only mail with these words"),
    with: text("with", "Only mail from or to this member"),
    taskId: text("task-id", "Only this task's mail"),
    before: text("before", "Only mail older than this id"),
  },
  ({ home, json, project, ...params }) =>
    Effect.map(onJournal({ home, project }, "history", params), (result) =>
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

export const mailCommands = [send, inbox, messages, tail, discard, resolve] as const

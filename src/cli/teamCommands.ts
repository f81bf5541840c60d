import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { memberTable } from "../programs/listings.ts"
import { table } from "../programs/table.ts"
import type { Approval } from "../services/Approval.ts"
import { Journal } from "../services/Journal.ts"
import { Policy } from "../services/Member.ts"
import type { Given } from "../services/Operations.ts"
import type { Status } from "../services/Status.ts"
import { type Failure, lazily, onJournal, visiting } from "./access.ts"
import { home, json, limit, optional, project, text, toggle, tokenFile } from "./flags.ts"
import { letter } from "./mailCommands.ts"
import { show } from "./output.ts"

const maybe = (name: string, description: string): Argument.Argument<string | undefined> =>
  Argument.String(name).pipe(
    Argument.withDescription(description),
    Argument.optional,
    Argument.map(Option.getOrUndefined),
  )
const member = Argument.String("member").pipe(Argument.withDescription("A member's id, alias or title"))

const describeStatus = ({
  bridgeUrl,
  paused,
  codex,
  counts,
  openTasks,
  pendingApprovals,
  operatorUnread,
  fibers,
  warnings,
}: Status): string =>
  [
    `Relay    ${Object.keys(fibers).length === 0 ? "not running" : (bridgeUrl ?? "running, with no bridge")}${paused ? " (paused)" : ""}`,
    `Codex    ${codex.state}${codex.reason ? `: ${codex.reason}` : ""}`,
    ...(codex.command ? [`Join it  ${codex.command}`] : []),
    `Mail     ${Object.entries(counts)
      .map(([state, count]) => `${count} ${state}`)
      .join(", ")}`,
    `Tasks    ${openTasks} open`,
    `For you  ${pendingApprovals} pending approvals, ${operatorUnread} unread messages`,
    ...Object.entries(fibers).flatMap(([name, state]) => (state === "running" ? [] : `Problem  ${name} is ${state}`)),
    ...warnings.map((warning) => `Warning  ${warning}`),
  ].join("\n")

const status = Command.make(
  "status",
  { home, json, tokenFile, id: maybe("id", "Show this message instead") },
  ({ json, id, ...access }) =>
    Effect.map(onJournal(access, "status", { id }), (result) =>
      show(json, result, () =>
        "message" in result
          ? `${letter(result.message)}\n${result.message.state}. ${result.message.waitingFor ?? ""}`
          : describeStatus(result),
      ),
    ),
).pipe(Command.withDescription("Show the relay's health, or one message"))

const states = Command.make("states", { home, json }, ({ home, json }) =>
  Effect.map(
    visiting(
      { home },
      Journal.use((journal) => journal.mail.counts(undefined)),
    ),
    (counts) =>
      show(json, counts, () =>
        table(
          Object.entries(counts).map(([state, messages]) => ({ state, messages })),
          "",
        ),
      ),
  ),
).pipe(Command.withDescription("Count the mail in each state"))

const memberList = Command.make("members", {
  query: text("query", "Only members with this text in a name, title or directory"),
  limit,
}).pipe(Command.withSharedFlags({ home, json, project }))

const add = Command.make(
  "add",
  {
    id: Argument.String("id").pipe(Argument.withDescription("The new member's id")),
    file: text("token-file", "Where its token is, or is to be written"),
  },
  Effect.fnUntraced(function* ({ id, file }) {
    const { home, json } = yield* memberList
    const added = yield* lazily(
      () => import("./addMember.ts"),
      (module) => module.addMember(home, id, file),
    )
    show(json, added, () => `${added.member.id} is a member. Its token is in ${added.tokenFile}`)
  }),
).pipe(Command.withDescription("Add a member that pulls its mail"))

const change = <M extends "revoke" | "alias" | "policy">(
  method: M,
  params: Given<M>,
): Effect.Effect<void, Failure, Command.CommandContext<"members">> =>
  Effect.gen(function* () {
    const { json, ...access } = yield* memberList
    show(json, yield* onJournal(access, method, params), (result) => memberTable([result.member]))
  })

const members = memberList.pipe(
  Command.withHandler(({ home, json, project, query, limit = 10_000 }) =>
    Effect.map(onJournal({ home, project }, "members", { query, limit }), (result) =>
      show(json, result, () => memberTable(result.members)),
    ),
  ),
  Command.withDescription("List and manage members"),
  Command.withSubcommands([
    add,
    Command.make("revoke", { member }, (params) => change("revoke", params)).pipe(
      Command.withDescription("End an external member's token"),
    ),
    Command.make("alias", { member, alias: maybe("alias", "Leave it out to go back to the title's") }, (params) =>
      change("alias", params),
    ).pipe(Command.withDescription("Give a member a short name")),
    Command.make("policy", { member, policy: Argument.Literals("policy", Policy.literals) }, (params) =>
      change("policy", params),
    ).pipe(Command.withDescription("Make a member accept, hold or refuse its mail")),
  ]),
)

const whose = { home, json, project, member: maybe("member", "Only this member's") }

const pause = Command.make("pause", whose, ({ json, member, ...access }) =>
  Effect.map(onJournal(access, "pause", { member }), (result) =>
    show(json, result, () => "Paused. Mail is kept, and wakes nobody."),
  ),
).pipe(Command.withDescription("Stop all wakes, or one member's"))

const resume = Command.make("resume", whose, ({ json, member, ...access }) =>
  Effect.map(onJournal(access, "resume", { member }), (result) =>
    show(json, result, ({ paused, released }) =>
      paused
        ? "The whole team is still paused; run resume with no member."
        : `Resumed.${released ? ` Released ${released} from the loop guard.` : ""}`,
    ),
  ),
).pipe(Command.withDescription("Restart wakes, and release mail that the loop guard holds"))

const describeApproval = ({ id, kind, state, summary, cwd, detail, questions, decidedBy }: Approval): string =>
  [
    `${id} ${kind}: ${state}${decidedBy ? ` (${decidedBy})` : ""}`,
    summary,
    ...(cwd ? [`Directory: ${cwd}`] : []),
    detail.replace(/^/gm, "  | "),
    ...questions.map((question) => `  --answer ${question.id}=${question.options.join("|") || "TEXT"}`),
  ].join("\n")

const approvalList = Command.make("approvals", { all: toggle("all", "Include those that are decided") }).pipe(
  Command.withSharedFlags({ home, json }),
)

const decide = (decision: "allow" | "decline") =>
  Command.make(
    decision,
    {
      id: Argument.String("id"),
      answers: optional(Flag.KeyValuePair("answer"), "QUESTION=TEXT, once for each question"),
    },
    Effect.fnUntraced(function* (params) {
      const { home, json } = yield* approvalList
      show(
        json,
        yield* onJournal({ home }, "decide", { ...params, decision }),
        ({ approval }) => `${approval.id} is ${approval.state}.`,
      )
    }),
  ).pipe(Command.withDescription(decision === "allow" ? "Allow one" : "Decline one"))

const approvals = approvalList.pipe(
  Command.withHandler(({ home, json, all }) =>
    Effect.map(onJournal({ home }, "approvals", { all }), (result) =>
      show(json, result, () => result.approvals.map(describeApproval).join("\n\n") || "Nothing waits for a decision."),
    ),
  ),
  Command.withDescription("List and decide what waits for a person"),
  Command.withSubcommands([decide("allow"), decide("decline")]),
)

export const teamCommands = [status, states, members, approvals, pause, resume] as const

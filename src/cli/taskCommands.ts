import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { taskTable } from "../programs/listings.ts"
import { refuse, type RelayError } from "../services/Errors.ts"
import { isOpen, type Task, TaskState } from "../services/Task.ts"
import { onBridge, onJournal } from "./access.ts"
import { asMember, limit, optional, project, requestId, to } from "./flags.ts"
import { bodyOf, words } from "./messageText.ts"
import { complain, printSurely, render, show, indented } from "./output.ts"

const FAILED = 3
const STILL_OPEN = 4

type Standing = Pick<Task, "id" | "state" | "to" | "cwd" | "answer" | "reason" | "question">

const id = Argument.String("id").pipe(Argument.withDescription("A task's id"))
const timeoutMs = optional(Flag.Int("timeout-ms"), "How long to wait (default: 45000)")

const exitWith = (tasks: ReadonlyArray<Standing>, isComplete = true): void => {
  const hasFailed = tasks.some(({ state }) => state === "failed" || state === "cancelled")
  process.exitCode = tasks.some(isOpen) || !isComplete ? STILL_OPEN : hasFailed ? FAILED : 0
}

const heading = ({ id, state, to, cwd }: Standing): string => `${id} to ${to}${cwd ? ` in ${cwd}` : ""}: ${state}.`

const describe = (task: Standing): string => {
  const { to, answer, reason = "", question } = task
  if (question === undefined) return `${heading(task)}\n${indented(answer ?? reason)}`
  return `${heading(task)} It asks:\n${indented(question.body)}\nAnswer with: agent-relay send ${to} --reply-to ${question.id} TEXT`
}

/** An outcome that was handed over is not mailed again, so a failure to print it says where it is. */
const printOutcome = (text: string): Effect.Effect<void, RelayError> =>
  Effect.mapError(printSurely(text), ({ message }) =>
    refuse("unavailable", `${message} For the outcome, see \`agent-relay tasks --state all --json\`.`),
  )

const ask = Command.make(
  "ask",
  { ...asMember, project, to, words, requestId, timeoutMs },
  Effect.fnUntraced(function* ({ home, json, tokenFile, project, words, ...params }) {
    const result = yield* onBridge({ home, tokenFile, project }, "ask", { ...params, body: yield* bodyOf(words) })
    if (json || result.outcome === "answered") yield* printOutcome(render(json, result, ({ answer = "" }) => answer))
    else complain(`${describe(result)}${isOpen(result) ? ` (To go on waiting: agent-relay wait ${result.id})` : ""}`)
    exitWith([result])
  }),
).pipe(Command.withDescription("Give a member a task, and print its answer"))

const wait = Command.make(
  "wait",
  {
    ...asMember,
    ids: Argument.atLeast(id, 0),
    until: optional(
      Flag.Literals("until", ["all", "any"]),
      "Wait for all of them (the default), or for the first to end",
    ),
    timeoutMs,
  },
  Effect.fnUntraced(function* ({ home, json, tokenFile, ids, ...params }) {
    const result = yield* onBridge({ home, tokenFile }, "wait", { ...params, ids: ids.length > 0 ? ids : undefined })
    const { tasks, more } = result
    const rest = more ? "\n\nThere are more. Run wait again." : ""
    yield* printOutcome(
      render(json, result, () => `${tasks.map(describe).join("\n\n") || "No task to wait for."}${rest}`),
    )
    const ended = tasks.filter((task) => !isOpen(task))
    if (params.until === "any" && ended.length > 0) exitWith(ended)
    else exitWith(tasks, !more)
  }),
).pipe(Command.withDescription("Wait for tasks, by default all that you gave, and print their answers"))

const tasks = Command.make(
  "tasks",
  {
    ...asMember,
    limit,
    state: optional(Flag.Literals("state", ["open", "all", ...TaskState.literals]), "Which (default: open)"),
  },
  ({ home, json, tokenFile, ...params }) =>
    Effect.map(onJournal({ home, tokenFile }, "tasks", params), (result) =>
      show(
        json,
        result,
        () => taskTable(result.tasks) + (result.more ? "\nThere are more; raise --limit, or give --state." : ""),
      ),
    ),
).pipe(Command.withDescription("List tasks, newest first, and why each waits"))

const cancel = Command.make("cancel", { ...asMember, id }, ({ json, id, ...access }) =>
  Effect.map(onJournal(access, "cancel", { id }), (result) => show(json, result, () => `${id}: ${result.result}.`)),
).pipe(Command.withDescription("Withdraw a task, with its subtasks"))

export const taskCommands = [ask, wait, tasks, cancel] as const

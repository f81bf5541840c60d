import type { TaskEntry } from "../../services/TaskTable.ts"
import { hasTurns, OPERATOR } from "../../services/Member.ts"
import { type MessageRecord, Trust } from "../../services/Message.ts"
import type { Caller } from "../../services/Relay.ts"
import { isOpen, type Task } from "../../services/Task.ts"
import { fitted } from "../fitting.ts"
import { waitBatchOf } from "../ids.ts"
import { unreachableBecause, type World } from "../presence.ts"
import { oneLine } from "../table.ts"
import { headerView, isoTime } from "../views.ts"

/** A conversation's results are kept short, and progress is the least of what it needs. */
const PROGRESS_IN_A_TOOL_RESULT = 2000

/** Why an open task has not ended, as things are now. */
export const whyOpen = (world: World, { task, message }: TaskEntry): string => {
  if (task.question !== null) return "The worker has asked a question. Answer it by send, with replyTo set to its id."
  const obstacle = unreachableBecause(world, world.roster.byKey(task.worker))
  const undelivered = task.stage === "retry" ? undefined : headerView(world, message).waitingFor
  return (
    undelivered ??
    obstacle ??
    task.memory.needsPerson ??
    task.reason ??
    "The worker has the task, and has not answered yet."
  )
}

/** `trust` is what the reader requires of its mail. A worker's words reach it on the same terms by every route. */
const viewOf = (world: World, { member }: Caller, trust: Trust, entry: TaskEntry, isTaking: boolean): Task => {
  const { task, message, report } = entry
  const worker = world.roster.byKey(task.worker)
  const isGuarded = member.key === task.asker && member.id !== OPERATOR
  const mayRead = (mail: MessageRecord): boolean => !isGuarded || mail.state === "accepted" || mail.trust >= trust
  const progress = isGuarded && trust > Trust.ordinary ? null : task.progress
  const view = {
    id: task.id,
    from: world.roster.byKey(task.asker).id,
    to: worker.id,
    state: task.state,
    createdAt: isoTime(task.createdAt),
    updatedAt: isoTime(task.updatedAt),
    summary: oneLine(message.body),
    parent: task.parent ?? undefined,
    cwd: worker.cwd ?? undefined,
    progress: (hasTurns(member) ? progress?.slice(0, PROGRESS_IN_A_TOOL_RESULT).toWellFormed() : progress) ?? undefined,
  }
  if (report?.state === "discarded" && isGuarded && !isOpen(task))
    return { ...view, state: "failed", reason: `The answer, ${report.id}, was discarded by ${report.settledBy}.` }
  if (report !== undefined && !mayRead(report))
    return {
      ...view,
      state: "needs_input",
      reason: `The worker's reply is held. ${headerView(world, report).waitingFor ?? ""}`,
    }
  const wasMailed =
    report?.recipient === member.key && report.attempt !== null && report.attempt !== waitBatchOf(report.id)
  const read = { ...view, alreadyRead: (isTaking && wasMailed) || undefined }
  if (isOpen(task))
    return { ...read, reason: whyOpen(world, entry), question: report && { id: report.id, body: report.body } }
  if (task.state === "answered") return { ...read, answer: report?.body }
  return { ...read, reason: report?.body ?? task.reason ?? undefined }
}

/** `isTaking` is for a call that delivers outcomes, as a wait does and a list does not. */
export const taskViews = (
  world: World,
  caller: Caller,
  trust: Trust,
  entries: ReadonlyArray<TaskEntry>,
  isTaking: boolean,
): Array<Task> => {
  // The rest of a view takes room too, and goes along so that it is measured.
  const parts = fitted(
    caller.member,
    entries.map((entry) => ({
      id: entry.report?.id ?? "",
      body: entry.report?.body ?? "",
      rest: viewOf(world, caller, trust, { ...entry, report: entry.report && { ...entry.report, body: "" } }, isTaking),
    })),
  )
  return entries.map(({ report, ...entry }, index) =>
    viewOf(
      world,
      caller,
      trust,
      { ...entry, report: report && { ...report, body: parts[index]?.body ?? "" } },
      isTaking,
    ),
  )
}

import type { AwaitedWork, MailedTurn, Subtask, TaskEvent, TaskRecord } from "../../services/Task.ts"
import { oneLine } from "../table.ts"
import { type Participation, participationOf } from "./participation.ts"
import { active, answer, type Decision, fail, freshMemory, giveUp, isOutOfReminders, only } from "./transitions.ts"
import { remember, remind, stall } from "./transitions.ts"

// What a worker's turns, and its pauses between them, mean for one task.

/** How long a turn may take to follow the end of background work, before a reminder starts one. */
export const GRACE_MS = 500
export const COMMANDS_ONLY_MS = 30_000
export const PERSON_QUIET_MS = 60_000

type Event<Tag> = Extract<TaskEvent, { readonly _tag: Tag }>

const REPORT = "Report its result now. Do not start it again, and leave out anything else that you were asked."

export const whyItEnded = ({ status, cause }: Pick<MailedTurn, "status" | "cause">): string =>
  `The turn that took in your message ${status === "failed" ? "failed" : "was interrupted"}${cause ? `: ${cause.slice(0, 1000).toWellFormed()}` : ""}. It was delivered, and will not be sent again by itself.`

const describe = (work: ReadonlyArray<AwaitedWork>): Array<string> =>
  work.map(({ kind, label }) => `the ${kind} ${JSON.stringify(oneLine(label))}`)

const waitingFor = (work: ReadonlyArray<AwaitedWork>, subtasks: ReadonlyArray<Subtask>): string => {
  const all = [...subtasks.map(({ worker }) => `an answer from ${worker}`), ...describe(work)]
  return `The worker waits for ${all.slice(0, 3).join(", ")}${all.length > 3 ? ` and ${all.length - 3} more` : ""}.`
}

const unseen = (task: TaskRecord, subtasks: ReadonlyArray<Subtask>): Array<Subtask> =>
  subtasks.filter(({ id, status }) => status !== "delivered" || !task.memory.subtasksSeen.includes(id))

/** Takes in what a turn of the task's started, and what it heard the end of. */
const absorb = (task: TaskRecord, event: Event<"TurnEnded">, { part, inputs }: Participation): TaskRecord => {
  const { turn, running } = event
  const started = turn.started.flatMap(({ open, ...work }) =>
    open ? { ...work, isOwn: part === "own" && !turn.isGuessed, ended: false } : [],
  )
  const earlier = task.memory.background.filter(
    ({ id }) =>
      !inputs.some((input) => input._tag === "Background" && input.id === id && input.ended) &&
      !turn.started.some((work) => work.id === id && !turn.isGuessed),
  )
  // The model ends a goal itself, in its last round.
  const background = [...earlier, ...started.filter(({ id }) => !earlier.some((work) => work.id === id))].filter(
    ({ id, kind }) => kind !== "goal" || running === undefined || running.includes(id),
  )
  const seen = inputs.flatMap((input) =>
    input._tag === "Mail" && input.role === "outcome" && input.owner === task.id ? (input.about ?? []) : [],
  )
  return remember(task, { background, subtasksSeen: [...new Set([...task.memory.subtasksSeen, ...seen])] })
}

const resultOf = ({ results, droppedText }: MailedTurn, { wasSteered }: Participation): string => {
  if (wasSteered && droppedText) return ""
  const texts = results.filter((text) => /\S/.test(text))
  return wasSteered ? texts.join("\n\n") : (texts.at(-1) ?? "")
}

export const onTurnRunning = (task: TaskRecord, { turn }: Event<"TurnRunning">, now: number): Decision => {
  const { part } = participationOf(task, turn)
  if (task.stage === "stopping" || part === "none" || part === "aside") return only(task)
  const atWork = {
    ...remember(task, { cursor: { turnId: turn.id, ended: false } }),
    stage: "turn" as const,
    reason: null,
  }
  // A try during an outage is no news.
  return only(task.memory.toldOfStall && turn.steps === 0 ? atWork : active(atWork, now))
}

export const onTurnEnded = (before: TaskRecord, event: Event<"TurnEnded">, now: number): Decision => {
  const { turn } = event
  const participation = participationOf(before, turn)
  const { part, hasPerson } = participation
  const pulls = before.memory.pulls.filter(({ turnId }) => turnId !== turn.id && (turnId !== null || part === "none"))
  const passed = remember(before, { cursor: { turnId: turn.id, ended: true }, pulls })
  if (part === "none") return only(passed)

  const task = absorb(passed, event, participation)
  const text = resultOf(turn, participation)
  const subtasks = unseen(task, event.subtasks)
  const isWorkOpen = task.memory.background.length + subtasks.length > 0
  if (task.stage === "stopping") {
    if (turn.status !== "completed" || part !== "own") return only(task)
    if (isWorkOpen) return only(task, { _tag: "StopNotice", mode: "followup" })
    return text === "" ? only(task) : only(task, { _tag: "LateResult", text })
  }
  if (part === "aside") return only(task)

  if (turn.status === "failed" && event.isOutage) {
    const cause = oneLine(turn.cause ?? "no cause was given", 300)
    const reason = `The worker's turns are failing (${cause}). The task is tried again by itself, and at once on drain.`
    const stalled = stall({ ...task, stage: "retry", reason }, reason)
    const retry = "Your last turn on this task failed before it was done. Go on with the task."
    return only(stalled.task, ...stalled.mail, { _tag: "Reminder", text: retry, isRetry: true })
  }
  if (turn.status !== "completed") return fail({ ...task, stage: "turn" }, whyItEnded(turn))

  const heard = active(task, now)
  if (isWorkOpen) {
    const reason = waitingFor(task.memory.background, subtasks)
    if (part !== "own") return only({ ...heard, stage: "work", reason })
    return only({ ...remember(heard, { reminders: 0 }), stage: "work", reason, progress: text || task.progress })
  }
  if (part === "own" && text !== "") return answer(heard, text)
  if (isOutOfReminders(task)) return giveUp(heard)
  return only(
    hasPerson
      ? {
          ...heard,
          stage: "person",
          reason:
            "The worker's user is writing in its conversation. It is asked for its report once they have paused for a minute.",
        }
      : { ...heard, stage: "unclear", reason: "The worker is being asked for its report." },
  )
}

const HELD = "An answer that the worker waits for is held until a person allows it: see `agent-relay approvals`."

export const onObserved = (before: TaskRecord, event: Event<"Observed">): Decision => {
  const { isBusy, running, hasReminder, prompt, unchangedMs, personQuietMs } = event
  if (before.stage === "stopping") return only(isBusy ? before : { ...before, stage: "ended", memory: freshMemory })

  const subtasks = unseen(before, event.subtasks)
  const needsPerson = prompt ?? (subtasks.some(({ status }) => status === "held") ? HELD : null)
  if (isBusy || hasReminder) return only(remember(before, { needsPerson }))

  const background = before.memory.background.map((work) => ({ ...work, ended: !running.includes(work.id) }))
  const task = remember(before, { needsPerson, background })
  const openWork = background.filter(({ ended }) => !ended)
  const openSubtasks = subtasks.filter(({ status }) => status !== "delivered")
  // A reminder brings the worker back to all that has ended meanwhile.
  const reminding = (text: string): Decision => {
    const delivered = subtasks.flatMap(({ id, status }) => (status === "delivered" ? id : []))
    const subtasksSeen = [...task.memory.subtasksSeen, ...delivered]
    return remind(remember(task, { background: openWork, subtasksSeen, pulls: [] }), text)
  }

  if (openWork.length + openSubtasks.length > 0) {
    const onlyCommands = openSubtasks.length === 0 && openWork.every(({ kind }) => kind === "command")
    if (!onlyCommands || task.memory.toldOfCommands || unchangedMs < COMMANDS_ONLY_MS || task.stage !== "work")
      return only({ ...task, stage: "work", reason: waitingFor(openWork, openSubtasks) })
    const told = reminding(
      `This task is still open, because ${describe(openWork).join(" and ")} that you started still runs. If the task is done all the same, reply with its result by relay_send. Otherwise end your turn to go on waiting.`,
    )
    return only(remember(told.task, { toldOfCommands: true }), ...told.mail)
  }
  if (task.stage === "unclear") return reminding(`This task is still open. ${REPORT}`)
  if (task.stage === "person")
    return personQuietMs < PERSON_QUIET_MS ? only(task) : reminding(`This task is still open. ${REPORT}`)
  if (unchangedMs < GRACE_MS || background.some(({ ended }, index) => ended !== before.memory.background[index]?.ended))
    return only(task)
  return reminding(
    background.length > 0
      ? `What you were waiting for has ended: ${describe(background).join(", ")}. Look at the outcome, finish this task and report its result.`
      : `This task is still open, and nothing that you started for it is. ${REPORT}`,
  )
}

import type { MailedTurn, MailInput, TaskRecord } from "../../services/Task.ts"

// Whose turn is this? The one answer, for outcomes, cancellations and subtasks alike.

/**
 * - `own`: the turn was for this task and for nothing else, so its result is the task's.
 * - `shared`: it was for this task, but someone or something else was in it too.
 * - `aside`: it only took in a remark that bears on the task.
 */
export type Part = "none" | "aside" | "shared" | "own"

export interface Participation {
  readonly part: Part
  readonly hasPerson: boolean
  /** The asker wrote into the turn after it had begun. */
  readonly wasSteered: boolean
  /** The turn's input, with the mail that the worker pulled in it. */
  readonly inputs: MailedTurn["inputs"]
}

type Input = MailedTurn["inputs"][number]

/** Such mail asks the worker to go on with the task, where other mail only tells it something. */
export const continuesTask = ({ role }: Pick<MailInput, "role">): boolean =>
  role === "task" || role === "outcome" || role === "reminder"

/** `claims`: the input is the task's. `remarks`: it may stand in the task's turn. `doubtful`: it may be either's. */
const bearingOf = (task: TaskRecord, turn: MailedTurn, input: Input): "claims" | "remarks" | "doubtful" | "foreign" => {
  if (input._tag === "Person") return "foreign"
  if (input._tag === "Background") {
    const awaited = task.memory.background.find(({ id }) => id === input.id)
    if (awaited !== undefined) return awaited.isOwn ? "claims" : "doubtful"
    return turn.started.some(({ id }) => id === input.id) && !turn.isGuessed ? "remarks" : "foreign"
  }
  if (input.owner === null) return input.sender === task.asker && input.role === null ? "remarks" : "foreign"
  if (input.owner !== task.id) return "foreign"
  if (!continuesTask(input)) return "remarks"
  return input.pulled && input.role === "task" ? "doubtful" : "claims"
}

export const participationOf = (task: TaskRecord, turn: MailedTurn): Participation => {
  const isWorking = task.stage === "turn" || task.stage === "stopping"
  const pulled = task.memory.pulls.filter(({ turnId }) => turnId === turn.id || (turnId === null && isWorking))
  const inputs = [...turn.inputs, ...pulled.map(({ input }) => input)]
  const bearings = inputs.map((input) => bearingOf(task, turn, input))
  const isExclusive =
    bearings[0] === "claims" &&
    turn.inputs.length > 0 &&
    bearings.every((bearing) => bearing === "claims" || bearing === "remarks")
  const isClaimed = bearings.some((bearing) => bearing === "claims" || bearing === "doubtful")
  const isMentioned = inputs.some((input) => input._tag === "Mail" && input.owner === task.id)
  return {
    part: isExclusive ? "own" : isClaimed ? "shared" : isMentioned ? "aside" : "none",
    hasPerson: inputs.some(({ _tag }) => _tag === "Person"),
    wasSteered: turn.inputs
      .slice(1)
      .some((input) => input._tag === "Mail" && input.sender === task.asker && input.role === null),
    inputs,
  }
}

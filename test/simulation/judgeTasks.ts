import { messagesIn } from "../support/script.ts"
import { answerTo, type Job, NOTED, replyTo, WAITING } from "./agents.ts"

export interface TaskRow {
  id: string
  kind: string
  state: string
  parent: string | null
  /** The body of its outcome. */
  text: string | null
  /** Whether its outcome reached the asker. */
  delivery: string | null
}

export interface HistoryTurn {
  completed: boolean
  /** Its input, and the ids of the mail that it pulled. */
  text: string
}

interface Evidence {
  rows: ReadonlyMap<string, TaskRow>
  turns: readonly HistoryTurn[]
  /** Tasks that the story itself doomed: cancelled, expired, declined, resolved or given to someone who left. */
  doomed: ReadonlySet<string>
}

/** Every task has the right answer, or else a cause for having none that the relay did not make up. */
export function judgeTasks(jobs: Iterable<Job>, { rows, turns, doomed }: Evidence): string[] {
  const all = [...jobs]
  const partOf = (owner: Job) => (id: string | undefined) => {
    const row = rows.get(id ?? "")
    if (row?.state !== "answered" || row.delivery === "discarded") return "none"
    return id === owner.questionId ? replyTo(`question of ${owner.key}`) : row.text!
  }
  const isCut = ({ id, subtasks, questionId }: Job) =>
    turns.some(
      ({ completed, text }) =>
        !completed &&
        [id, questionId, ...subtasks.map((subtask) => subtask.id)].some((each) => each && text.includes(each)),
    )
  const remindersOf = (id: string) =>
    turns.flatMap(({ text }) => messagesIn(text)).filter((mail) => mail.kind === "reminder" && mail.replyTo === id)

  return all.flatMap((job) => {
    const row = rows.get(job.id ?? "")
    if (row === undefined) return job.id ? `lost: the task ${job.key}` : []
    const parent = all.find(({ subtasks }) => subtasks.includes(job))
    if (row.state === "answered") {
      if (rows.get(job.questionId ?? "")?.kind === "task") return `wrong answer: the question of ${job.key} was a task`
      const texts = row
        .text!.replaceAll(/\n\nNoted\./g, "")
        .split("\n\n")
        .filter((text) => text !== NOTED)
      const right = answerTo(job, partOf(job))?.replaceAll(/\n\nNoted\./g, "")
      const isRight = texts.at(-1) === right && texts.slice(0, -1).every((text) => text === WAITING)
      return isRight ? [] : `wrong answer: ${job.key} got ${JSON.stringify(row.text)} in place of ${right}`
    }
    const hasCause =
      doomed.has(row.id) ||
      (row.state === "cancelled"
        ? ["failed", "cancelled"].includes(rows.get(parent?.id ?? "")?.state ?? "")
        : isCut(job) || (!!row.text?.includes("reminded 2 times") && remindersOf(row.id).length >= 2))
    return hasCause ? [] : `no answer: ${job.key} is ${row.state} with no cause (${row.text})`
  })
}

import * as Effect from "effect/Effect"
import { type JournalError, refuse, type RelayError } from "../../services/Errors.ts"
import { Journal } from "../../services/Journal.ts"
import type { Stored } from "../../services/Mailboxes.ts"
import type { MemberRecord } from "../../services/Member.ts"
import type { Draft, MessageRecord } from "../../services/Message.ts"
import type { Params } from "../../services/Operations.ts"
import { isOpen, type TaskRecord } from "../../services/Task.ts"

type Link = Pick<Draft, "about" | "role" | "taskId">

interface Writing {
  readonly sender: MemberRecord
  readonly recipient: MemberRecord
  readonly letter: Pick<Params<"send">, "kind" | "taskId">
  /** The message that it replies to. */
  readonly original: MessageRecord | undefined
  readonly isAsk: boolean
}

const UNLINKED: Link = { about: null, role: null, taskId: null }

const linkTo = (task: TaskRecord, role: Link["role"]): Link => ({ about: task.id, role, taskId: task.id })

/** A reply to a task, to its reminder or to a question ends it, unless it only reports progress. */
const linkReply = (journal: Journal["Service"], writing: Writing, original: MessageRecord): Stored<Link> => {
  const { sender, recipient, letter } = writing
  const id = original.kind === "task" || original.role === "question" ? original.id : original.about
  if (id === null) return Effect.succeed(UNLINKED)
  return Effect.map(journal.tasks.get([id]), ([task]) => {
    if (task === undefined) return UNLINKED
    if (letter.kind === "progress" || !isOpen(task)) return linkTo(task, null)
    const isFromWorker = task.worker === sender.key && task.asker === recipient.key
    const isFinal =
      task.id === original.id || original.role === "reminder" || letter.kind === "complete" || letter.kind === "failed"
    if (isFromWorker && isFinal) return linkTo(task, "outcome")
    // An asker that replies to its task while a question is open means that question.
    const isFromAsker = task.asker === sender.key && task.worker === recipient.key
    return isFromAsker && task.question !== null && task.id === original.id
      ? { about: task.question, role: "outcome", taskId: task.id }
      : linkTo(task, null)
  })
}

/** With no `replyTo`, a report is about the only open task that it can mean. */
const linkReport = Effect.fnUntraced(function* (journal: Journal["Service"], { sender, recipient, letter }: Writing) {
  const owed = (yield* journal.tasks.underWay(sender.key, recipient.key)).filter(isOpen)
  const labelled = letter.taskId === undefined ? undefined : yield* journal.mail.get(owed.map(({ id }) => id))
  const meant = owed.filter(
    ({ id }) =>
      labelled === undefined ||
      id === letter.taskId ||
      labelled.some((task) => task.id === id && task.taskId === letter.taskId),
  )
  const [task] = meant
  return task && meant.length === 1 ? linkTo(task, letter.kind === "progress" ? null : "outcome") : UNLINKED
})

/** An ask that goes back to the asker of the task in hand is a question about that task. */
const linkAsk = Effect.fnUntraced(function* (journal: Journal["Service"], { sender, recipient }: Writing) {
  const owed = yield* journal.tasks.underWay(sender.key, recipient.key)
  const task = owed.findLast(({ stage }) => stage === "turn")
  if (task !== undefined) return linkTo(task, "question")
  const stopped = owed.findLast(({ stage }) => stage === "stopping")
  if (stopped === undefined) return UNLINKED
  return yield* refuse(
    "conflict",
    `Your task ${stopped.id} from ${recipient.id} is ${stopped.state}, so stop work on it. For anything else, send a message or a task.`,
  )
})

/** What a letter is to the tasks between its sender and its recipient. */
export const linkToTask = (writing: Writing): Effect.Effect<Link, JournalError | RelayError, Journal> => {
  const { letter, original, isAsk } = writing
  const { kind = "message" } = letter
  if (isAsk) return Journal.use((journal) => linkAsk(journal, writing))
  if (kind === "task") return Effect.succeed(UNLINKED)
  if (original !== undefined) return Journal.use((journal) => linkReply(journal, writing, original))
  return kind === "message" ? Effect.succeed(UNLINKED) : Journal.use((journal) => linkReport(journal, writing))
}

// Models that do just as they are told, and the right answer to each task.
import * as Effect from "effect/Effect"
import type { ModelRequest } from "../../src/testing/Script.ts"
import type { Random } from "../support/random.ts"
import { messagesIn } from "../support/script.ts"

/** What a task takes. Its key is the body of its message. */
export interface Job {
  readonly key: string
  readonly to: string
  readonly subtasks: readonly Job[]
  readonly hasQuestion: boolean
  readonly needsApproval: boolean
  readonly repliesExplicitly: boolean
  /** The ids of its message and of its question, once those are acknowledged or read. */
  id?: string
  /** Its worker had left, so it was never given. */
  isRefused?: boolean
  questionId?: string
}

export const NOTED = "Noted."
export const WAITING = "Still waiting."
export const replyTo = (question: string) => `reply to ${question}`

/** `partOf` gives the result of a subtask or a question by its id. */
export const answerTo = (job: Job, partOf: (id: string | undefined, job?: Job) => string | undefined) => {
  const parts = [
    ...job.subtasks.map((subtask) => partOf(subtask.id, subtask)),
    ...(job.hasQuestion ? [partOf(job.questionId)] : []),
  ]
  return parts.includes(undefined) ? undefined : `${job.key}(${parts.join()})`
}

interface Tools {
  call(request: ModelRequest, method: string, params: object): Effect.Effect<never>
  requestApproval(request: ModelRequest, reason: string): Effect.Effect<string | undefined>
}

export function makeAgents(random: Random, tools: Tools) {
  const jobs = new Map<string, Job>()
  /** What each conversation has in its context. */
  const minds = new Map<string, { owed: Map<string, { job: Job; from: string }>; results: Map<string, string> }>()
  /** The tasks that each turn pulled, which no history shows. */
  const pulledIn = new Map<string, string[]>()
  const pulled = new Map<string, string[]>()
  const allowed = new Set<string>()
  const model = { failureRate: 0.05 }

  /** A task goes only to a later member of the list, so no two wait for each other. */
  function newJob(to: string, workers: readonly string[]): Job {
    const later = workers.slice(workers.indexOf(to) + 1)
    const isModel = later.length > 0
    const job = {
      key: `job-${jobs.size}`,
      to,
      subtasks: [] as Job[],
      hasQuestion: isModel && random.chance(0.2),
      needsApproval: random.chance(0.15),
      repliesExplicitly: random.chance(0.2),
    }
    jobs.set(job.key, job)
    for (let count = isModel ? random.pick([0, 0, 1, 1, 2]) : 0; count > 0; count--)
      job.subtasks.push(newJob(random.pick(later), workers))
    return job
  }

  const reply = Effect.fnUntraced(function* (request: ModelRequest) {
    const { nativeId, turnId, text } = request
    const mind = minds.get(nativeId) ?? { owed: new Map(), results: new Map() }
    minds.set(nativeId, mind)
    const call = (method: string, params: object) => tools.call(request, method, params)
    const answerQuestion = (to: string, { id, body }) =>
      call("send", { to, replyTo: id, body: replyTo(body), requestId: id })

    function learn(mail) {
      for (const { id, from, kind, body, replyTo: about, automatic } of mail) {
        if (kind === "task" && !jobs.has(body)) continue
        if (kind === "task") mind.owed.set(id, { job: Object.assign(jobs.get(body)!, { id }), from })
        else if (about && kind !== "progress" && kind !== "reminder" && !(automatic && kind === "message"))
          mind.results.set(about, kind === "failed" ? "none" : body)
      }
      // A question about a task that has just ended arrives as a task.
      return mail.filter(
        ({ kind, question, body }) => kind === "question" || question || (kind === "task" && !jobs.has(body)),
      )
    }

    const mail = messagesIn(text)
    const questions = learn(mail)
    yield* Effect.sleep(random.pick([0, 20, 600]))
    if (text.includes("read your mail")) {
      // The fakes have no tool results in their history, so what a pull took counts as read, even if its turn is cut.
      const pulling = Effect.map(
        call("inbox", { requestId: `${turnId} ${pulled.get(nativeId)?.length}` }),
        ({ messages }) => {
          pulled.set(nativeId, [...(pulled.get(nativeId) ?? []), ...messages.map(({ id }) => id)])
          pulledIn.set(turnId, [
            ...(pulledIn.get(turnId) ?? []),
            ...messages.flatMap(({ id, replyTo: about }) => [id, about ?? id]),
          ])
          questions.push(...learn(messages))
        },
      )
      yield* Effect.uninterruptible(pulling)
    }
    for (const question of questions) yield* Effect.uninterruptible(answerQuestion(question.from, question))
    if (random.chance(model.failureRate)) return yield* Effect.fail("model")

    const id =
      mail.find(({ kind }) => kind === "task")?.id ??
      /You still owe "[^"]+" the answer to task "([^"]+)"/.exec(text)?.[1]
    const owed = id && mind.owed.get(id)
    if (!owed) return NOTED
    const { job, from } = owed
    const take = Effect.fnUntraced(function* (result) {
      if (result.question) yield* answerQuestion(result.to, result.question)
      if (["answered", "failed"].includes(result.outcome)) mind.results.set(result.id, result.answer ?? "none")
      return result.id
    })
    const timeoutMs = () => random.pick([0, 200, 3000])

    if (
      job.needsApproval &&
      !allowed.has(job.key) &&
      (yield* tools.requestApproval(request, job.key)) === "allowed-once"
    )
      allowed.add(job.key)
    for (const subtask of job.subtasks.filter((each) => each.id === undefined && !each.isRefused)) {
      const letter = { to: subtask.to, body: subtask.key, requestId: subtask.key }
      subtask.id = yield* Effect.flatMap(
        random.chance(0.5)
          ? call("send", { ...letter, kind: "task" })
          : call("ask", { ...letter, timeoutMs: timeoutMs() }),
        take,
      )
      subtask.isRefused = subtask.id === undefined
    }
    if (job.hasQuestion && job.questionId === undefined && text.includes('kind="task"'))
      job.questionId = yield* Effect.flatMap(
        call("ask", {
          to: from,
          body: `question of ${job.key}`,
          requestId: `question of ${job.key}`,
          timeoutMs: timeoutMs(),
        }),
        take,
      )
    if (job.questionId === undefined) Object.assign(job, { hasQuestion: false })

    const answer = answerTo(job, (part, subtask) => (subtask?.isRefused ? "none" : mind.results.get(part ?? "")))
    if (answer === undefined || !job.repliesExplicitly) return answer ?? WAITING
    const sent = yield* call("send", { to: from, replyTo: id, body: answer, requestId: `reply to ${job.key}` })
    return sent.refused ? answer : NOTED
  })

  return { jobs, newJob, reply, pulled, pulledIn, allowed, model }
}

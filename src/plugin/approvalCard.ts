import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Approval, Decision } from "../services/Approval.ts"
import type { DshContext, UserQuestion } from "./dsh.ts"

const HEADER = "Agent Relay"
const DECISION = "relay-decision"
const ALLOW = "Allow"
const DECLINE = "Decline"

/** DSH renders a card's detail as Markdown. No text can close a fence longer than any in it. */
const fenced = (text: string): string => {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1)
  return `${fence}\n${text}\n${fence}`
}

const questionsOf = ({ kind, summary, detail, cwd, questions }: Approval): Array<UserQuestion> => {
  const own = questions.map(({ id, question, options }) => ({
    id,
    header: HEADER,
    question,
    detail: summary,
    options: options.map((label) => ({ label })),
  }))
  if (kind === "user-input") return own
  const shown = fenced(cwd === undefined ? detail : `Directory: ${cwd}\n\n${detail}`)
  return [
    { id: DECISION, header: HEADER, question: summary, detail: shown, options: [{ label: ALLOW }, { label: DECLINE }] },
    ...own,
  ]
}

/** Asks the person at a session, with no model call. Closing the card declines a prompt, and only puts off held mail. */
export const showCard = (
  ctx: DshContext,
  sessionId: string,
  approval: Approval,
): Effect.Effect<Decision | undefined> => {
  const agent = ctx.agents.get(sessionId)
  const userQuestions = ctx.get("userQuestions")
  if (agent === undefined || userQuestions === undefined) return Effect.succeed(undefined)
  const unanswered = approval.expiresAt === undefined ? undefined : { allow: false }
  return Effect.tryPromise({
    try: (signal) => userQuestions.ask({ agent, signal, questions: questionsOf(approval) }),
    catch: (error) => error,
  }).pipe(
    Effect.match({
      onFailure: (error) =>
        Predicate.hasProperty(error, "code") && error.code === "ASK_CANCELLED" ? unanswered : undefined,
      onSuccess: (reply) => {
        const given = reply.answers.flatMap(({ id, selected, custom }) => {
          const answer = id === DECISION ? selected[0] : (selected[0] ?? custom)
          return answer ? [[id, answer] as const] : []
        })
        const { [DECISION]: verdict, ...answers } = Object.fromEntries(given)
        if (approval.kind === "user-input") return given.length > 0 ? { allow: true, answers } : unanswered
        return verdict === undefined ? unanswered : { allow: verdict === ALLOW, answers }
      },
    }),
  )
}

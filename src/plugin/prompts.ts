import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Decision, Prompt } from "../services/Approval.ts"
import type { Observer } from "../services/Harness.ts"
import { listen } from "./adapter.ts"
import type { Agent, DshContext } from "./dsh.ts"
import { promptSourceOf, type TurnLog } from "./TurnLog.ts"

const decodeQuestions = Schema.decodeUnknownOption(
  Schema.Struct({
    questions: Schema.Array(
      Schema.Struct({
        id: Schema.String,
        question: Schema.String,
        options: Schema.optional(Schema.Array(Schema.Struct({ label: Schema.String }))),
      }),
    ),
  }),
)

const never = (): Promise<never> => new Promise(() => {})

/**
 * While a session's turn is the relay's, its approvals and questions also go to whoever delegated.
 * DSH's own prompt stays up beside them, and the first answer closes the other.
 */
export const routePrompts = Effect.fnUntraced(function* (
  ctx: DshContext,
  id: string,
  heard: TurnLog,
  decide: Observer["decide"],
): Effect.fn.Return<void, never, Scope.Scope> {
  const run = yield* FiberSet.makeRuntimePromise()
  const callArguments = new Map<string | undefined, unknown>()

  yield* listen(ctx, "session/event", ({ header }, event) => {
    if (header.id !== id) return
    if (event.type === "turn/end") callArguments.clear()
    if (
      event.type === "tool/call" ||
      event.type === "tool/code-dispatch-start" ||
      event.type === "tool/ptc-dispatch-start"
    ) {
      callArguments.set(event.data.subCallId ?? event.data.callId, event.data.arguments)
    }
  })

  /** If they do so while a prompt waits, it is theirs to answer. What they typed is then still in the inbox. */
  const userHasJoined = (agent: Agent | undefined): boolean =>
    promptSourceOf(id, heard.current) === undefined ||
    !!agent?.inbox.nextStep.some(({ source }) => source?.kind === "user")

  const race = async <A>(
    request: { readonly agent?: Agent; signal?: AbortSignal },
    prompt: Omit<Prompt, "source" | "cwd">,
    native: () => Promise<A>,
    answer: (decision: Decision) => A,
  ): Promise<A> => {
    const source = request.agent?.id === id ? promptSourceOf(id, heard.current) : undefined
    if (source === undefined) return native()
    const original = request.signal
    const settled = new AbortController()
    const signal = AbortSignal.any(original ? [original, settled.signal] : [settled.signal])
    Reflect.set(request, "signal", signal)
    const relayed = run(decide({ ...prompt, source, cwd: request.agent?.session.header.cwd }), { signal }).then(
      (decision) => (decision && (decision.allow || !userHasJoined(request.agent)) ? answer(decision) : never()),
      never,
    )
    try {
      return await Promise.race([native(), relayed])
    } finally {
      settled.abort()
      Reflect.set(request, "signal", original)
    }
  }

  const first = { prepend: true }
  yield* listen(
    ctx,
    "approval/request",
    (request, next) => {
      const given = callArguments.get(request.callId) ?? ""
      const call = `${request.toolName} ${typeof given === "string" ? given : JSON.stringify(given)}`
      const kind = /write|edit|patch/.test(request.toolName)
        ? "file-change"
        : /bash|pwsh|exec/.test(request.toolName)
          ? "command"
          : "permission"
      const detail = request.reason === undefined ? call : `${call}\n\nReason: ${request.reason}`
      return race(request, { kind, detail, questions: [] }, next, ({ allow }) => (allow ? "allowed-once" : "rejected"))
    },
    first,
  )
  yield* listen(
    ctx,
    "tools/execute",
    (execution, next) => {
      const asked = execution.name === "ask_user_question" ? decodeQuestions(execution.arguments) : undefined
      if (asked?._tag !== "Some") return next()
      const questions = asked.value.questions.map(({ id, question, options = [] }) => ({
        id,
        question,
        options: options.map(({ label }) => label),
      }))
      const detail = questions.map(({ question }) => question).join("\n\n")
      return race(execution, { kind: "user-input", detail, questions }, next, ({ allow, answers = {} }) => {
        if (!allow) throw new Error("Nobody answered the question. Go on without the answer, or say that you cannot.")
        const value = {
          answers: questions.map(({ id, options }) => {
            const answer = answers[id] ?? ""
            return options.includes(answer) ? { id, selected: [answer] } : { id, selected: [], custom: answer }
          }),
        }
        return { isError: false, value, content: [{ type: "text", text: JSON.stringify(value) }] }
      })
    },
    first,
  )
})

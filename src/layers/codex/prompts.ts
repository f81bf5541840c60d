import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { continuedTurn } from "./history.ts"
import { type Link, readThread } from "./Link.ts"
import { forms, Params } from "./promptForms.ts"
import type { Turn } from "./protocol.ts"
import type { RpcError, ServerRequest } from "./rpc.ts"
import type { TrackedThread } from "./TrackedThread.ts"
import { diffOf, isOurs, recordOf } from "./turns.ts"

/** Only a running or a cut turn with no input can be going on with an earlier one. */
const endsSearch = (turn: Turn): boolean =>
  recordOf(turn).inputs.length > 0 || (turn.status !== "inProgress" && turn.status !== "interrupted")

/** The attempt that started the running turn of the thread's root, if all of that turn's input is the relay's. */
const relaysAttempt = Effect.fnUntraced(function* (
  link: Link,
  asking: TrackedThread,
): Effect.fn.Return<string | undefined, RpcError> {
  let root = asking
  while (true) {
    const parent = (root.info ?? (yield* readThread(link, root.id)).info)?.parentThreadId
    if (!parent) break
    root = link.table.get(parent)
  }
  const heard = [...root.turns.values()].at(-1)
  const isKnown = (heard?.whole && heard.inputs.length > 0) || root.info?.ephemeral
  const turn = (isKnown ? undefined : yield* continuedTurn(link, root.id, 0, endsSearch)) ?? heard
  return turn?.status === "inProgress" && turn.inputs.every(isOurs) ? turn.inputs[0]?.replace(/-nudge$/, "") : undefined
})

/** A client that subscribed after the change began gets its diff only from a resume that includes the turns. */
const lateDiff = (link: Link, { threadId, itemId }: Params): Effect.Effect<string | undefined> =>
  link.request("thread/resume", { threadId }).pipe(
    Effect.map(({ thread }) => thread.turns?.at(-1)?.items.find(({ id }) => id === itemId)),
    Effect.map((item) => item && diffOf(item)),
    Effect.orElseSucceed(() => undefined),
  )

/**
 * Every subscriber gets every request, and the first answer wins, even an error. So the relay
 * answers only in turns that are its own, or on a server that nobody else can join.
 */
export const answerRequest = Effect.fnUntraced(function* (link: Link, { id, method, params: raw }: ServerRequest) {
  const form = forms[method]
  const decoded = Schema.decodeUnknownOption(Params)(raw)
  if (form === undefined || decoded._tag === "None") {
    if (link.transport.exclusive)
      link.send({ id, error: { code: -32601, message: `The relay cannot answer ${method}` } })
    return
  }
  const params = decoded.value
  const thread = link.table.get(params.threadId)
  const attemptId = yield* relaysAttempt(link, thread)
  if (attemptId === undefined && !link.transport.exclusive) return

  const diff =
    form.kind === "file-change" ? (thread.diffs.get(params.itemId ?? "") ?? (yield* lateDiff(link, params))) : undefined
  const detail = form.lines(params, diff).filter(Boolean).join("\n\n")
  const prompt = {
    kind: form.kind,
    detail,
    cwd: params.cwd ?? thread.info?.cwd ?? undefined,
    questions: form.questions?.(params) ?? [],
  }
  const decision = attemptId === undefined ? { allow: false } : yield* link.observer.decide({ ...prompt, attemptId })
  // The user may have joined the turn while the prompt waited; it is then theirs to answer.
  if (decision.allow || link.transport.exclusive || (yield* relaysAttempt(link, thread)) !== undefined) {
    link.send({ id, result: form.answer(decision, params) })
  }
})

import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { PromptSource } from "../../services/Approval.ts"
import { goalOf } from "./activity.ts"
import { continuedTurn } from "./history.ts"
import { type Link, readThread } from "./Link.ts"
import { forms, Params } from "./promptForms.ts"
import type { Turn } from "./protocol.ts"
import type { RpcError, ServerRequest } from "./rpc.ts"
import type { TrackedThread } from "./TrackedThread.ts"
import { goalId } from "./turnFacts.ts"
import { attemptOf, diffOf, isOurs, recordOf } from "./turns.ts"

/** Only a running or a cut turn with no input can be going on with an earlier one. */
const endsSearch = (turn: Turn): boolean =>
  recordOf(turn).inputs.length > 0 || (turn.status !== "inProgress" && turn.status !== "interrupted")

/** Whose work the asking thread is doing, unless a person has input in its root's running turn. */
const sourceOf = Effect.fnUntraced(function* (
  link: Link,
  asking: TrackedThread,
): Effect.fn.Return<PromptSource | undefined, RpcError> {
  let root = asking
  let subagent: TrackedThread | undefined
  while (true) {
    const parent = (root.info ?? (yield* readThread(link, root.id)).info)?.parentThreadId
    if (!parent) break
    subagent = root
    root = link.table.get(parent)
  }
  if (root.info?.ephemeral) return undefined
  const heard = [...root.turns.values()].at(-1)
  const isKnown = heard?.whole && heard.inputs.length > 0
  const turn = (isKnown ? undefined : yield* continuedTurn(link, root.id, 0, endsSearch)) ?? heard
  const inputs = turn?.status === "inProgress" ? turn.inputs : []
  if (!inputs.every(isOurs)) return undefined
  if (inputs[0] !== undefined) return { attemptId: attemptOf(inputs[0]) }
  if (subagent !== undefined && !root.isActive) return { nativeId: root.id, backgroundId: subagent.id }
  const goal = yield* goalOf(link, root.id)
  return goal && { nativeId: root.id, backgroundId: goalId(goal) }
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
  const source = yield* sourceOf(link, thread)
  if (source === undefined && !link.transport.exclusive) return

  const diff =
    form.kind === "file-change" ? (thread.diffs.get(params.itemId ?? "") ?? (yield* lateDiff(link, params))) : undefined
  const detail = form.lines(params, diff).filter(Boolean).join("\n\n")
  const prompt = {
    kind: form.kind,
    detail,
    cwd: params.cwd ?? thread.info?.cwd ?? undefined,
    questions: form.questions?.(params) ?? [],
  }
  const decided = source && (yield* link.observer.decide({ ...prompt, source }))
  if (decided === undefined && !link.transport.exclusive) return
  const decision = decided ?? { allow: false }
  // The user may have joined the turn while the prompt waited; it is then theirs to answer.
  if (decision.allow || link.transport.exclusive || (yield* sourceOf(link, thread)) !== undefined) {
    link.send({ id, result: form.answer(decision, params) })
  }
})

import type { Background, Turn as TurnFacts, TurnInput } from "../../services/Turn.ts"
import type { Goal, Item, Turn } from "./protocol.ts"
import { attemptOf, isModelsCommand, isOurs, NUDGE_SUFFIX, type TurnRecord } from "./turns.ts"

// Reads a turn of Codex's history as the facts that the relay goes by.

/** What only the running server knows. */
export interface Surroundings {
  readonly goal: Goal | undefined
  readonly commands: ReadonlyArray<Background>
  readonly heard: ReadonlyMap<string, TurnRecord>
}

export const goalId = ({ createdAt }: Goal): string => `goal-${createdAt}`

export const inputOf = (clientId: string): TurnInput =>
  isOurs(clientId) ? { _tag: "Relayed", attemptId: attemptOf(clientId) } : { _tag: "Person" }

const isInput = ({ type }: Item): boolean => type === "userMessage"

/** A restarted daemon goes on with cut work in a new turn that has no input. A nudge also goes on with the turn before. */
export const joinContinuations = (turns: ReadonlyArray<Turn>): Array<Turn> => {
  const joined: Array<Turn> = []
  for (const turn of turns) {
    const last = joined.at(-1)
    const first = turn.items.find(isInput)
    const isPersons = turn.items.some(({ source }) => source === "userShell")
    const continues = first
      ? first.clientId === `${last?.items.at(-1)?.clientId}${NUDGE_SUFFIX}`
      : last?.status === "interrupted" && !isPersons
    if (last === undefined || !continues) joined.push(turn)
    else {
      const { status, error, completedAt, items } = turn
      joined[joined.length - 1] = {
        ...last,
        status,
        error,
        completedAt,
        items: [...last.items, ...items.filter((item) => item !== first)],
      }
    }
  }
  return joined
}

const inputsOf = ({ id, rootTurnId, items }: Turn, goal: Goal | undefined): Array<TurnInput> => {
  const inputs = items.flatMap((item): TurnInput | Array<never> => {
    if (isInput(item)) return inputOf(item.clientId ?? item.id)
    return item.type === "enteredReviewMode" || item.source === "userShell" ? { _tag: "Person" } : []
  })
  // A turn with no item yet may still get input, unless it says that another turn is its root.
  const first = items.find(({ type }) => type !== "contextCompaction")
  const isSelfStarted =
    (rootTurnId ?? id) !== id || (first !== undefined && !isInput(first) && first.source !== "userShell")
  return goal && isSelfStarted ? [{ _tag: "Background", id: goalId(goal), ended: false }, ...inputs] : inputs
}

const isFinalText = ({ type, phase, delivery }: Item): boolean =>
  type === "agentMessage" && phase !== "commentary" && delivery !== "async"

/** What the TUI shows as the result of a stretch of a turn: a plan, a review, an image, and the last message. */
const resultOf = (items: ReadonlyArray<Item>): string => {
  const lastOf = (matches: (item: Item) => boolean): Item | undefined => items.findLast(matches)
  const shown = new Set([
    lastOf(({ type }) => type === "plan"),
    lastOf(({ type }) => type === "exitedReviewMode"),
    lastOf(isFinalText),
  ])
  const texts = items.flatMap((item) => {
    if (item.type === "imageGeneration") return item.savedPath ? `Generated image: ${item.savedPath}` : []
    return shown.has(item) ? (item.review ?? item.text ?? "") : []
  })
  return [...new Set(texts.filter((text) => /\S/.test(text)))].join("\n\n")
}

const resultsOf = ({ items }: Turn): Array<string> => {
  const stretches: Array<Array<Item>> = []
  for (const item of items) {
    if (isInput(item) || stretches.length === 0) stretches.push([])
    if (item.type !== "reasoning") stretches.at(-1)?.push(item)
  }
  // Text that came before a tool call, and so before the next input, was no end.
  const cameToAnEnd = (stretch: ReadonlyArray<Item>): boolean =>
    ["agentMessage", "plan"].includes(stretch.at(-1)?.type ?? "")
  return stretches.filter((stretch, index) => index === stretches.length - 1 || cameToAnEnd(stretch)).map(resultOf)
}

/** Input normally enters straight after a tool's result. After a longer gap it took the place of what the model said. */
const MAX_GAP_MS = 50

const hasDroppedText = ({ items }: Turn): boolean =>
  items
    .filter(({ type }) => type !== "reasoning")
    .some((item, index, shown) => {
      const before = shown[index - 1]
      if (!isInput(item) || before === undefined || isFinalText(before)) return false
      // An older Codex gives no times, and a needless reminder is better than a wrong answer.
      return (item.startedAtMs ?? Infinity) - (before.completedAtMs ?? 0) > MAX_GAP_MS
    })

/** Codex never tells the model that a command has ended, so one that ended during the last answer is as unread as a running one. */
const commandsOf = (turn: Turn, { commands, heard }: Surroundings): Array<Background> => {
  const answer = turn.items.findLastIndex(isFinalText)
  const before = turn.items[answer - 1]
  const answeringSince = (before?.type === "reasoning" ? before : turn.items[answer])?.startedAtMs ?? Infinity
  const late = turn.items
    .filter((item) => isModelsCommand(item) && (item.completedAtMs ?? 0) > answeringSince)
    .map(({ id, command }) => [id, String(command)] as const)
  const record = heard.get(turn.id)
  const unended = record?.whole ? record.commands : commands.map(({ id, label }) => [id, label] as const)
  return [...new Map([...unended, ...late])].map(([id, label]) => ({ id, kind: "command", label }))
}

const WAKING_TOOLS: ReadonlyArray<unknown> = ["spawnAgent", "sendInput", "followupTask"]
const ENDED_STATES: ReadonlyArray<unknown> = ["completed", "errored", "shutdown", "notFound", "interrupted"]

/** The subagents that the turn set to work and did not wait for. */
const subagentsOf = ({ items }: Turn): Array<Background> => {
  const working = new Map<string, string>()
  for (const { tool, kind, prompt, agentThreadId, receiverThreadIds, agentsStates } of items) {
    const ids = receiverThreadIds ?? (agentThreadId ? [agentThreadId] : [])
    for (const id of ids) {
      if (WAKING_TOOLS.includes(tool) || kind === "started") working.set(id, typeof prompt === "string" ? prompt : id)
      else if (tool === "closeAgent" || ENDED_STATES.includes(agentsStates?.[id]?.status ?? kind)) working.delete(id)
    }
  }
  return [...working].map(([id, label]) => ({ id, kind: "subagent", label }))
}

/** No item shows that a goal was set. Times are in whole seconds, so they only serve for a turn that was not heard. */
const goalsOf = (turn: Turn, inputs: ReadonlyArray<TurnInput>, { goal, heard }: Surroundings): Array<Background> => {
  if (goal === undefined || inputs[0]?._tag === "Background") return []
  const record = heard.get(turn.id)
  const wasSetHere = record?.whole
    ? record.goalCreatedAt === goal.createdAt
    : goal.createdAt >= (turn.startedAt ?? Infinity) && goal.createdAt <= (turn.completedAt ?? Infinity)
  return wasSetHere ? [{ id: goalId(goal), kind: "goal", label: goal.objective }] : []
}

export const factsOf = (turn: Turn, surroundings: Surroundings): TurnFacts => {
  const { id, status, error, items } = turn
  const inputs = inputsOf(turn, surroundings.goal)
  const commands = commandsOf(turn, surroundings)
  return {
    id,
    status:
      status === "inProgress" ? "running" : status === "completed" || status === "failed" ? status : "interrupted",
    cause: error?.message,
    inputs,
    results: resultsOf(turn),
    droppedText: hasDroppedText(turn),
    steps: items.filter((item) => !isInput(item)).length,
    started: [...commands, ...subagentsOf(turn), ...goalsOf(turn, inputs, surroundings)].map((work) => ({
      ...work,
      open: true,
    })),
    isGuessed: false,
  }
}

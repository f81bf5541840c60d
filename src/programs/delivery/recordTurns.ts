import * as Effect from "effect/Effect"
import type { JournalError } from "../../services/Errors.ts"
import { type Attempt, Journal } from "../../services/Journal.ts"
import type { MemberKey, MemberRecord } from "../../services/Member.ts"
import type { MailedTurn, TaskRecord } from "../../services/Task.ts"
import type { Activity, Turn } from "../../services/Turn.ts"
import { whyItEnded } from "../tasks/decideTurn.ts"
import { participationOf } from "../tasks/participation.ts"
import { countTurn, isOutage } from "./outage.ts"

/** What is still to be accounted for in one conversation. */
export interface Outstanding {
  readonly worker: MemberKey
  readonly tasks: ReadonlyArray<TaskRecord>
  /** The attempts whose turns have not been seen to end. */
  readonly attempts: ReadonlyArray<Attempt>
  /** The last turn that each task has been shown. A turn that does not involve a task is not worth a write for it. */
  readonly passed: Map<string, string>
}

const attemptIdsIn = ({ inputs }: Turn): Array<string> =>
  inputs.flatMap((input) => (input._tag === "Relayed" ? input.attemptId : []))

/** Gives nothing while the receipt of some of its mail is still to be committed. */
export const withMail = Effect.fnUntraced(function* (
  turn: Turn,
): Effect.fn.Return<MailedTurn | undefined, JournalError, Journal> {
  const ids = attemptIdsIn(turn)
  const mail = ids.length === 0 ? [] : yield* (yield* Journal).attempts.mailOf(ids)
  if (mail.some(({ state }) => state === "delivering" || state === "uncertain")) return undefined
  const inputs = turn.inputs.flatMap((input): MailedTurn["inputs"] => {
    if (input._tag !== "Relayed") return [input]
    const own = mail.filter(({ attempt }) => attempt === input.attemptId)
    // Input that this journal does not know is another relay's.
    return own.length > 0 ? own : [{ _tag: "Person" }]
  })
  return { ...turn, inputs }
})

/** Stands in for the turns that should be in the history and are not, as after a revert or a deletion. */
export const missingTurns = ({ tasks, attempts }: Outstanding, { turns }: Activity): Array<Turn> => {
  const missing = (id: string, inputs: Turn["inputs"]): Turn => ({
    id,
    inputs,
    status: "interrupted",
    cause: "the recipient has no record of how it ended",
    results: [],
    steps: 0,
    started: [],
    isGuessed: false,
  })
  const present = new Set(turns.flatMap((turn) => [turn.id, ...attemptIdsIn(turn)]))
  const pulledIn = tasks.flatMap(({ memory: { cursor, pulls } }) =>
    cursor?.ended === false && pulls.some(({ turnId }) => turnId === cursor.turnId) ? cursor.turnId : [],
  )
  return [
    ...attempts.flatMap(({ id }) => (present.has(id) ? [] : missing(id, [{ _tag: "Relayed", attemptId: id }]))),
    ...[...new Set(pulledIn)].flatMap((id) => (present.has(id) ? [] : missing(id, []))),
  ]
}

/**
 * Shows each task every turn that has ended since it last looked, once and in order.
 * It stops after a turn that it recorded, or at one that is `blocked` until its receipt is committed.
 */
export const recordEndedTurns = Effect.fnUntraced(function* (
  { worker, tasks, attempts, passed }: Outstanding,
  { turns, running }: Activity,
): Effect.fn.Return<"none" | "some" | "blocked", JournalError, Journal> {
  const journal = yield* Journal
  const indexOf = new Map<string | undefined, number>(turns.map(({ id }, index) => [id, index]))
  const firstUnseen = new Map<string, number>()
  for (const {
    id,
    memory: { cursor },
  } of tasks) {
    const [stored, later] = [indexOf.get(cursor?.turnId), indexOf.get(passed.get(id))]
    if (stored === undefined && later === undefined) continue
    firstUnseen.set(id, Math.max((stored ?? -1) + (cursor?.ended ? 1 : 0), (later ?? -2) + 1))
  }

  for (const [index, reported] of turns.entries()) {
    if (reported.status === "running") break
    const ending = attempts.filter(({ id }) => attemptIdsIn(reported).includes(id))
    if (ending.length === 0 && ![...firstUnseen.values()].some((first) => first <= index)) continue
    const turn = yield* withMail(reported)
    if (turn === undefined) return "blocked"
    // A task that has seen no turn yet starts with the one that took it in.
    for (const input of ending.length > 0 ? turn.inputs : []) {
      if (input._tag === "Mail" && input.owner !== null && !firstUnseen.has(input.owner))
        firstUnseen.set(input.owner, index)
    }

    const shown = tasks.filter(({ id }) => (firstUnseen.get(id) ?? Infinity) <= index)
    // A task that was thought to have the turn may have been made the parent of what was given in it.
    const involved = shown.filter(
      (task) => task.stage === "turn" || participationOf(task, turn).part !== "none" || task.memory.pulls.length > 0,
    )
    const isLatest = index === turns.length - 1
    const isNews = ending.length + involved.length > 0

    const counted = (): MemberRecord => journal.roster.byKey(worker)
    if ((isNews || isLatest) && countTurn(counted(), turn) !== undefined) {
      yield* journal.edit(() =>
        Effect.sync(() => [countTurn(counted(), turn) ?? []].flat().map((set) => ({ key: worker, set }))),
      )
    }
    const isCause = ({ mode }: Attempt): boolean => mode === "followup" || reported.inputs.length === 1
    if (isNews)
      yield* journal.tasks.recordTurn({
        turn,
        taskIds: involved.map(({ id }) => id),
        attempts: ending.map((attempt) => ({
          id: attempt.id,
          tell: turn.status !== "completed" && isCause(attempt) ? whyItEnded(turn) : undefined,
        })),
        running: isLatest ? running : undefined,
        isOutage: isOutage(counted()),
      })
    for (const { id } of shown) passed.set(id, turn.id)
    // The tasks have changed, and the next turn must meet them as they are now.
    if (isNews) return "some"
  }
  return "none"
})

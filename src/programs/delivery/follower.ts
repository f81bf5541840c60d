import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { JournalError } from "../../services/Errors.ts"
import type { Conversation, Unreachable } from "../../services/Harness.ts"
import { type Attempt, Journal } from "../../services/Journal.ts"
import type { Surroundings } from "../../services/TaskTable.ts"
import { hasTurns, type MemberKey } from "../../services/Member.ts"
import { isOpen, type MailedTurn, type TaskRecord } from "../../services/Task.ts"
import type { Activity } from "../../services/Turn.ts"
import { MAX_PENDING } from "../approvals/record.ts"
import { makeSignal } from "../listeners.ts"
import { decide } from "../tasks/decide.ts"
import { GRACE_MS } from "../tasks/decideTurn.ts"
import { participationOf } from "../tasks/participation.ts"
import { monotonicNow } from "../time.ts"
import { stillOwed } from "./envelope.ts"
import { missingTurns, type Outstanding, recordEndedTurns, withMail } from "./recordTurns.ts"

/** News can be missed, so the conversation is also looked at this often. */
const RECHECK_MS = 5000
/** How often a long turn's progress is written down. */
const PROGRESS_SPACING_MS = 60_000

export const isPushed = ({ callId }: Attempt): boolean => callId === null

/**
 * Reports a conversation's turns and background work to its tasks, and stops the turns of those that have ended.
 * It goes by the conversation's own history, so it picks up after any crash. It ends when nothing is outstanding.
 */
export const follow = Effect.fnUntraced(function* (
  conversation: Conversation,
  worker: MemberKey,
  syncChains: Effect.Effect<void, JournalError>,
): Effect.fn.Return<void, Unreachable | JournalError, Journal | Scope.Scope> {
  const journal = yield* Journal
  const { roster } = journal
  const changed = makeSignal()
  let isStale = true
  let approvalsChanged = true
  yield* conversation.subscribe(() => {
    isStale = true
    changed.raise()
  })
  yield* journal.subscribe(({ members, requests }) => {
    approvalsChanged ||= requests
    if (requests || members.has(worker)) changed.raise()
  })

  let last: { readonly activity: Activity; readonly marked: ReadonlySet<string>; readonly at: number } | undefined
  const passed = new Map<string, string>()
  let prompt: string | undefined
  let personSeenAt = yield* monotonicNow
  let lastOfPerson: string | undefined
  const unchanged = new Map<string, { readonly revision: number; readonly since: number; readonly steps: number }>()

  /** The journal is read first, so a look covers at least all that is outstanding. */
  const look = Effect.fnUntraced(function* (outstanding: Outstanding) {
    const { tasks, attempts } = outstanding
    const ids = [...tasks, ...attempts].map(({ id }) => id)
    const now = yield* monotonicNow
    if (last && !isStale && now - last.at < RECHECK_MS && ids.every((id) => last?.marked.has(id))) return last.activity
    isStale = false
    const activity = yield* conversation.look({
      attempts,
      turnIds: tasks.flatMap(({ id, memory: { cursor } }) =>
        cursor?.ended === false ? cursor.turnId : (passed.get(id) ?? cursor?.turnId ?? []),
      ),
      hasTasks: tasks.length > 0,
      since: Math.min(...[...tasks, ...attempts].map(({ createdAt }) => createdAt)),
    })
    const complete = { ...activity, turns: [...missingTurns(outstanding, activity), ...activity.turns] }
    last = { activity: complete, marked: new Set(ids), at: now }
    return complete
  })

  /** A turn that holds anyone else's input is not the relay's to stop. */
  const stop = Effect.fnUntraced(function* (task: TaskRecord, activity: Activity, turn: MailedTurn | undefined) {
    const isPursued = task.memory.background.some(
      ({ id, kind, isOwn }) => kind === "goal" && isOwn && activity.running.includes(id),
    )
    if (isPursued && conversation.pauseGoal) {
      yield* conversation.pauseGoal
      isStale = true
    }
    const part = turn && participationOf(task, turn).part
    const running = activity.turns.at(-1)
    if (part === "own" && running) yield* conversation.interrupt(running)
    if (part === "shared") yield* journal.tasks.apply(task.id, { _tag: "NotStopped" })
  })

  const observe = Effect.fnUntraced(function* (
    task: TaskRecord,
    activity: Activity,
    turn: MailedTurn | undefined,
    isHandingOver: boolean,
    surroundings: Surroundings,
  ) {
    const now = yield* monotonicNow
    const { id, stage, revision, memory } = task
    const known = unchanged.get(id)
    const { since, steps } = known?.revision === revision ? known : { since: now, steps: turn?.steps ?? 0 }
    unchanged.set(id, { revision, since, steps })
    const part = turn === undefined ? "none" : participationOf(task, turn).part
    const isAtWork = part === "own" || part === "shared"

    if (stage === "stopping") yield* stop(task, activity, turn)
    else if (turn && isAtWork) {
      // Most turns are short, and those that the relay starts are known to be the task's from their claim.
      const hasProgressed = turn.steps !== steps && (memory.toldOfStall || now - since >= PROGRESS_SPACING_MS)
      if (stage !== "turn" || hasProgressed) {
        const report = { turn, taskIds: [id], attempts: [], running: undefined, isOutage: false }
        return yield* journal.tasks.recordTurn(report)
      }
    }
    const wasPulledUnseen =
      memory.cursor === null && memory.pulls.length > 0 && roster.byKey(worker).presence === "running"
    const event = {
      _tag: "Observed",
      isBusy: part !== "none" || wasPulledUnseen || (isHandingOver && (stage === "turn" || stage === "stopping")),
      running: activity.running,
      subtasks: surroundings.subtasks.get(id) ?? [],
      hasReminder: surroundings.reminded.has(id),
      prompt: isAtWork || memory.background.some(({ kind }) => kind === "subagent") ? prompt : undefined,
      unchangedMs: now - since,
      personQuietMs: now - personSeenAt,
    } as const
    if (decide(task, { ...event, at: journal.now() }).task !== task) yield* journal.tasks.apply(id, event, revision)
  })

  const readPrompt = Effect.gen(function* () {
    approvalsChanged = false
    const pending = (yield* journal.approvals.list("pending", MAX_PENDING)).find(
      ({ member, host }) => member === worker && host !== null,
    )
    prompt =
      pending && `A person is needed: the worker waits for a ${pending.kind} approval. See \`agent-relay approvals\`.`
  })

  while (true) {
    // Tasks come first: a claim between these reads then shows as a newer revision, and not as a turn with no attempt.
    const tasks = yield* journal.tasks.underWay(worker)
    const pushed = (yield* journal.attempts.unfinished(worker)).filter(isPushed)
    const outstanding = { worker, tasks, passed, attempts: pushed.filter(({ state }) => state === "running") }
    if (tasks.length + outstanding.attempts.length === 0) return

    const activity = yield* look(outstanding)
    const ofPerson = activity.turns.findLast(({ inputs }) => inputs.some(({ _tag }) => _tag === "Person"))
    const personsMark = ofPerson && `${ofPerson.id} ${ofPerson.status}`
    if (ofPerson?.status === "running" || (personsMark ?? lastOfPerson) !== lastOfPerson)
      personSeenAt = yield* monotonicNow
    lastOfPerson = personsMark ?? lastOfPerson

    yield* syncChains
    const recorded = yield* recordEndedTurns(outstanding, activity)
    if (recorded === "some") continue
    const member = roster.byKey(worker)
    if (recorded === "none" && tasks.length > 0) {
      if (approvalsChanged) yield* readPrompt
      const latest = activity.turns.at(-1)
      const turn = latest?.status === "running" ? yield* withMail(latest) : undefined
      const isHandingOver = pushed.length > outstanding.attempts.length
      const surroundings = yield* journal.tasks.surroundings(tasks.map(({ id }) => id))
      const isUnclear = latest?.status === "running" && turn === undefined
      for (const task of isUnclear ? [] : tasks) {
        // An app answers by its handler or by a reply, and is never reminded.
        if (hasTurns(member) || !isOpen(task)) yield* observe(task, activity, turn, isHandingOver, surroundings)
      }
      if (member.gone !== null && outstanding.attempts.length === 0)
        yield* journal.mail.abandon(new Map([[worker, member.gone]]))
    }
    const ids = new Set(tasks.map(({ id }) => id))
    for (const memory of [unchanged, passed]) for (const id of memory.keys()) if (!ids.has(id)) memory.delete(id)
    conversation.setNotes?.(
      new Map(
        tasks.filter(isOpen).flatMap((task) => {
          const note = { text: `[Agent Relay] ${stillOwed(roster, task)}`, sender: roster.byKey(task.asker).id }
          return task.memory.background.flatMap(({ id, isOwn }) => (isOwn ? [[id, note] as const] : []))
        }),
      ),
    )
    const now = yield* monotonicNow
    const isInGrace = [...unchanged.values()].some(({ since }) => now - since < GRACE_MS)
    yield* changed.waitAtMost(isInGrace ? GRACE_MS : RECHECK_MS)
  }
})

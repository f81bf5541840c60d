import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { makeListeners, until } from "../../programs/listeners.ts"
import {
  type AttemptRef,
  type CallRef,
  type Conversation,
  Cut,
  type Input,
  NoDirectory,
  Unreachable,
} from "../../services/Harness.ts"
import { isOwnThread, type MemberRecord } from "../../services/Member.ts"
import { interrupt, makeLook } from "./activity.ts"
import { find, lostResult } from "./attemptStatus.ts"
import { latestTurn } from "./history.ts"
import { type Link, RECHECK_MS, watching } from "./Link.ts"
import { load, type LoadError, release } from "./loading.ts"
import { loadOwnThread, ownDirectory, ownThreadId } from "./ownThreads.ts"
import { plainInput } from "./plainInput.ts"
import { expecting, follow, listQueue, LIVE_GRACE_MS, SETTLED_GRACE_MS } from "./receipt.ts"
import { asUnreachable, type RpcError } from "./rpc.ts"
import type { TrackedThread } from "./TrackedThread.ts"

const PAUSED =
  "The thread's queue is paused and holds its user's own entries. Mail waits until the user sends or removes them."

/** Runs `use` on the current connection, and fails it when that connection ends. */
export type WithLink = <A, E>(use: (link: Link) => Effect.Effect<A, E>) => Effect.Effect<A, E | Unreachable>

const runningTurnId = (link: Link, thread: TrackedThread): Effect.Effect<string | undefined, RpcError> => {
  const heard = [...thread.turns.values()].at(-1)
  if (heard?.status === "inProgress") return Effect.succeed(heard.id)
  return Effect.map(latestTurn(link, thread.id), (turn) => turn?.id)
}

/** Codex is asked, since its server may have another file system. It resumes such a thread, but with no tools. */
const checkDirectory = (link: Link, path: string | null | undefined): Effect.Effect<void, NoDirectory | RpcError> =>
  path
    ? Effect.catchTag(Effect.asVoid(link.request("fs/getMetadata", { path })), "Refused", ({ message }) =>
        /os error [23]\b/.test(message) ? Effect.fail(NoDirectory.at(path)) : Effect.void,
      )
    : Effect.void

export const openConversation = Effect.fnUntraced(function* (
  withLink: WithLink,
  member: MemberRecord,
): Effect.fn.Return<Conversation, never, Scope.Scope> {
  const used = new Map<TrackedThread, Link>()
  const changes = makeListeners()
  const look = makeLook()
  const threadIdOn = (link: Link): string => (isOwnThread(member) ? ownThreadId(link, member) : member.nativeId) ?? ""
  /** The thread that `ready` last found, on the connection on which it found it. */
  let target: TrackedThread | undefined
  let behindPausedEntries = false

  const use = (link: Link, thread: TrackedThread): TrackedThread => {
    if (!used.has(thread)) {
      thread.users++
      thread.changes.add(changes.emit)
    }
    for (const [old, oldLink] of used) if (oldLink !== link) used.delete(old)
    used.set(thread, link)
    return thread
  }
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      for (const [thread, link] of used) {
        thread.users--
        thread.changes.remove(changes.emit)
        release(link, thread)
      }
    }),
  )

  const loadMember = (link: Link): Effect.Effect<TrackedThread, LoadError> =>
    isOwnThread(member)
      ? Effect.map(loadOwnThread(link, member), (thread) => use(link, thread))
      : load(link, use(link, link.table.get(member.nativeId ?? "")).id)

  const ready = Effect.fnUntraced(function* (link: Link, mode: Input["mode"]) {
    if (mode === "quiet") {
      // Steering drops the answer in flight, so quiet mail joins only a turn that has just begun.
      const dormant = link.table.get(threadIdOn(link))
      const { starts } = dormant
      yield* until(
        dormant.changes.subscribe,
        RECHECK_MS,
        Effect.sync(() => dormant.starts > starts || undefined),
      )
    }
    const cwd = isOwnThread(member)
      ? ownDirectory(link, member)
      : (link.table.get(threadIdOn(link)).info?.cwd ?? member.cwd)
    if (mode !== "quiet") yield* checkDirectory(link, cwd)
    const thread = yield* loadMember(link)
    if (mode === "followup" && thread.isActive) {
      // A goal leaves no pause between its turns. Input that is queued goes in before the next one.
      const { starts } = thread
      const isFree = (): boolean => !thread.isActive || (thread.isPursuingGoal && thread.starts > starts)
      yield* watching(
        link,
        thread,
        Effect.sync(() => isFree() || undefined),
      )
      yield* checkDirectory(link, cwd)
    }
    if (behindPausedEntries && !thread.isActive && (yield* listQueue(link, thread.id)).length > 0) {
      return yield* new Unreachable({ message: PAUSED })
    }
    behindPausedEntries = false
    target = thread
    return { ...link.table.sighting(thread), access: thread.access ?? ("hidden" as const) }
  })

  const submit = Effect.fnUntraced(function* (
    link: Link,
    thread: TrackedThread,
    { id, text, mode }: Input,
    onSend: () => void,
  ) {
    const input = yield* Effect.mapError(plainInput(link, thread.info?.cwd, text), asUnreachable)
    const params = { threadId: thread.id, input, clientUserMessageId: id }
    const steering = mode !== "followup" && thread.isActive
    if (mode === "quiet" && !steering)
      return yield* new Unreachable({ message: "It goes along with the recipient's next turn." })
    const expectedTurnId = steering ? yield* Effect.mapError(runningTurnId(link, thread), asUnreachable) : undefined
    const sentAt = yield* Clock.currentTimeMillis
    onSend()
    // `turn/start` would merge into a turn that the user has just begun.
    const method = steering ? "turn/steer" : "thread/queue/add"
    const refusal = yield* link.request(method, { ...params, expectedTurnId }).pipe(
      Effect.as(undefined),
      Effect.catchTag("Refused", ({ message }) => Effect.succeed(message)),
    )
    if (refusal !== undefined) return `Codex did not take the message: ${refusal}`
    const graceMs = steering ? SETTLED_GRACE_MS : LIVE_GRACE_MS
    const fate = yield* follow(
      link,
      thread,
      { id, nativeId: thread.id, mode, createdAt: sentAt },
      { graceMs, justSent: true },
    )
    behindPausedEntries = fate === "blocked"
    if (fate === "present") return undefined
    return fate === "blocked"
      ? PAUSED
      : "Codex dropped the message before it reached the thread, so it will be sent again."
  })

  const about =
    <Ref extends AttemptRef | CallRef, A, E>(ask: (link: Link, attempt: Ref) => Effect.Effect<A, E>) =>
    (attempt: Ref): Effect.Effect<A, E | Unreachable> =>
      withLink((link) => {
        use(link, link.table.get(attempt.nativeId))
        return ask(link, attempt)
      })

  const onThread = <A>(
    act: (link: Link, threadId: string) => Effect.Effect<A, LoadError>,
  ): Effect.Effect<A, Unreachable> =>
    Effect.mapError(
      withLink((link) => act(link, use(link, link.table.get(threadIdOn(link))).id)),
      asUnreachable,
    )

  return {
    ready: (mode) =>
      Effect.mapError(
        withLink((link) => ready(link, mode)),
        (error) => (error._tag === "Gone" || error._tag === "NoDirectory" ? error : asUnreachable(error)),
      ),
    submit: (input) =>
      Effect.suspend(() => {
        const thread = target
        let sent = false
        return withLink((link) =>
          thread === undefined || used.get(thread) !== link
            ? Effect.succeed("The connection to Codex was replaced.")
            : expecting(
                thread,
                submit(link, thread, input, () => (sent = true)),
              ),
        ).pipe(
          Effect.mapError(({ message }) => (sent ? new Cut({ message }) : new Unreachable({ message }))),
          Effect.flatMap((notTaken) =>
            notTaken === undefined ? Effect.void : Effect.fail(new Unreachable({ message: notTaken })),
          ),
        )
      }),
    find: (attempt) =>
      Effect.mapError(about(find)(attempt), (error) => (error._tag === "Gone" ? error : asUnreachable(error))),
    look: (marks) => onThread((link, threadId) => look(link, threadId, marks)),
    subscribe: changes.subscribe,
    lostResult: (call) => Effect.mapError(about(lostResult)(call), asUnreachable),
    interrupt: (turn) => onThread((link, threadId) => interrupt(link, threadId, turn)),
    pauseGoal: onThread((link, threadId) =>
      Effect.asVoid(link.request("thread/goal/set", { threadId, status: "paused" })),
    ),
  }
})

import * as Effect from "effect/Effect"
import { placeOf } from "../../programs/projects.ts"
import { isOwnThread, type MemberRecord } from "../../services/Member.ts"
import { runningCommands } from "./activity.ts"
import type { Link } from "./Link.ts"
import { load, type LoadError, startThread, wishOf } from "./loading.ts"
import type { RpcError } from "./rpc.ts"
import type { TrackedThread } from "./TrackedThread.ts"

// The threads behind the name `codex`. They last, and are archived while idle, which keeps them out of the person's list.

const NAME = "Agent Relay"

export const ownThreadId = ({ table }: Link, { id }: MemberRecord): string | undefined =>
  [...table.own].find(([, memberId]) => memberId === id)?.[0]

/** The member `codex` itself has no limit and no tree of its own. */
export const ownDirectory = ({ settings }: Link, { accessLimit, cwd }: MemberRecord): string =>
  accessLimit === null || cwd === null ? settings.codexCwd : cwd

const realPath = (path: string): string => placeOf(path)?.directory ?? path

/** Resumes the member's thread, or starts one if that is gone or lies in another directory. */
export const loadOwnThread = (link: Link, member: MemberRecord): Effect.Effect<TrackedThread, LoadError> =>
  Effect.gen(function* () {
    const { table } = link
    const cwd = ownDirectory(link, member)
    const current = ownThreadId(link, member)
    if (current !== undefined) {
      const resumed = yield* Effect.catchTag(load(link, current), "Gone", () => Effect.succeed(undefined))
      if (resumed && (resumed.isActive || realPath(resumed.info?.cwd ?? cwd) === realPath(cwd))) return resumed
      table.own.delete(current)
      table.ignored.add(current)
      link.tell("thread/archive", { threadId: current })
    }
    const opened = yield* startThread(link, NAME, wishOf(cwd, member))
    table.own.set(opened.thread.id, member.id)
    return table.opened(opened, table.get(opened.thread.id).version)
  }).pipe((start) => link.starting.withPermit(start))

/** Each run archives the threads that were idle at the last run too. Archiving ends all that runs in one. */
export const makeArchiver = (link: Link): Effect.Effect<void, RpcError> => {
  const { table, observer } = link
  /** The version at which each thread was last found idle. */
  const idleAt = new Map<string, number>()
  const isIdle = ({ id, isActive, isPursuingGoal, hasPerson, users }: TrackedThread): boolean =>
    !isActive &&
    !isPursuingGoal &&
    !hasPerson &&
    users === 0 &&
    ![...table.threads.values()].some((other) => other.info?.parentThreadId === id && other.isActive)
  // A thread that was still loaded when its server or the relay stopped has not been archived either.
  const leftOver = new Set(
    observer
      .known()
      .flatMap((member) => (isOwnThread(member) && member.presence !== "unloaded" ? (member.nativeId ?? []) : [])),
  )

  return Effect.gen(function* () {
    for (const threadId of table.own.keys()) {
      if (!table.threads.get(threadId)?.isLoaded && !leftOver.has(threadId)) continue
      const thread = table.get(threadId)
      const wasIdle = idleAt.get(threadId) === thread.version
      if (isIdle(thread)) idleAt.set(threadId, thread.version)
      else idleAt.delete(threadId)
      if (!wasIdle || (yield* runningCommands(link, threadId)).length > 0 || !isIdle(thread)) continue
      leftOver.delete(threadId)
      idleAt.delete(threadId)
      yield* Effect.catchTag(link.request("thread/archive", { threadId }), "Refused", () => Effect.void)
    }
  }).pipe((archive) => link.starting.withPermit(archive))
}

import * as Effect from "effect/Effect"
import { Gone, type Unreachable } from "../../services/Harness.ts"
import { isOwnThread, isWider, type MemberRecord } from "../../services/Member.ts"
import { type Link, readThread } from "./Link.ts"
import type { RpcError } from "./rpc.ts"
import { threadOptions, type ThreadWish, toolsConfig } from "./threadOptions.ts"
import { accessOf, ARCHIVED, DELETED } from "./ThreadTable.ts"
import type { TrackedThread } from "./TrackedThread.ts"

export type LoadError = RpcError | Unreachable | Gone

export const wishOf = (cwd: string, { accessLimit }: MemberRecord): ThreadWish => ({
  cwd,
  atMost: accessLimit ?? undefined,
  isForWriter: accessLimit === "workspace-write",
})

/** Only a thread that the relay made gets any options, and only from the resume that loads it. */
const resumeOptions = Effect.fnUntraced(function* (link: Link, member: MemberRecord | undefined) {
  if (member === undefined || member.origin === "found") return {}
  if (isOwnThread(member) && member.cwd !== null) return yield* threadOptions(link, wishOf(member.cwd, member))
  // Codex stores a thread's sandbox only with its first turn. Until its user takes it over, a created one keeps its limit.
  const limit = member.promptedAt === null ? member.access : undefined
  return { config: yield* toolsConfig(link, member.cwd), sandbox: limit === "hidden" ? "read-only" : limit }
})

/**
 * Loads and subscribes to a thread, with no change to its settings. It stays unloaded if another
 * Codex process holds it, and then still takes queued input.
 */
export const load = Effect.fnUntraced(function* (
  link: Link,
  threadId: string,
  overrides?: object,
): Effect.fn.Return<TrackedThread, LoadError> {
  const thread = link.table.get(threadId)
  if (thread.subscribed) return thread
  const member = thread.isLoaded ? undefined : link.observer.known().find(({ nativeId }) => nativeId === threadId)
  const options = overrides ?? (yield* resumeOptions(link, member))
  const { version } = thread
  // Codex announces the thread before it answers.
  if (!thread.isLoaded) thread.woken = 1
  const resume = link.request("thread/resume", { threadId, excludeTurns: true, ...options }).pipe(
    Effect.map((opened) => link.table.opened(opened, version)),
    Effect.tapError(() => Effect.sync(() => (thread.woken = thread.isLoaded ? thread.woken : 0))),
  )
  return yield* Effect.catchTag(resume, "Refused", (error): Effect.Effect<TrackedThread, LoadError> => {
    if (error.message.includes("active writer")) return Effect.succeed(thread)
    if (error.message.includes("is archived")) {
      if (!link.table.own.has(threadId)) return Effect.fail(new Gone({ message: ARCHIVED }))
      thread.woken = 1
      return Effect.andThen(link.request("thread/unarchive", { threadId }), resume)
    }
    if (!error.message.includes("no rollout found")) return Effect.fail(error)
    // A fresh thread and a deleted one refuse with the same words.
    return readThread(link, threadId).pipe(
      Effect.catchIf(
        ({ _tag, message }) => _tag === "Refused" && message.includes("not loaded"),
        () => Effect.fail(new Gone({ message: DELETED })),
      ),
      Effect.filterOrFail(
        ({ info }) => !info?.ephemeral,
        () => new Gone({ message: DELETED }),
      ),
      // Moving a fresh thread to no section changes nothing, but makes Codex store it. It then
      // survives a crash, and can be resumed, which is the only way to learn its sandbox.
      Effect.andThen(link.request("thread/section/move", { threadId, sectionId: null })),
      Effect.andThen(resume),
    )
  })
})

/** Lets Codex unload the thread, unless the relay still needs it. */
export const release = (link: Link, thread: TrackedThread): void => {
  if (!thread.subscribed || thread.users > 0 || link.table.own.has(thread.id)) return
  link.table.unsubscribed(thread)
  link.tell("thread/unsubscribe", { threadId: thread.id })
}

/** Starts a thread that has the relay's tools. A name is what makes Codex store it before its first message. */
export const startThread = Effect.fnUntraced(function* (link: Link, name: string, wish: ThreadWish) {
  const { cwd, atMost } = wish
  const params = { cwd, ...(yield* threadOptions(link, wish)) }
  let opened = yield* link.request("thread/start", params)
  // Only a started thread shows what the user's layers of configuration come to. With no name it leaves no trace.
  if (atMost !== undefined && isWider(accessOf(opened), atMost)) {
    link.table.ignored.add(opened.thread.id)
    link.tell("thread/unsubscribe", { threadId: opened.thread.id })
    opened = yield* link.request("thread/start", { ...params, sandbox: atMost })
  }
  yield* link.request("thread/name/set", { threadId: opened.thread.id, name })
  return { ...opened, thread: { ...opened.thread, name } }
})

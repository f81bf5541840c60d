import * as Effect from "effect/Effect"
import { Gone, type Unreachable } from "../../services/Harness.ts"
import { type Access, isWider, OWN_THREAD } from "../../services/Member.ts"
import { SERVER_NAME } from "../../services/version.ts"
import { type Link, readThread } from "./Link.ts"
import type { RpcError } from "./rpc.ts"
import { accessOf, ARCHIVED, DELETED } from "./ThreadTable.ts"
import type { TrackedThread } from "./TrackedThread.ts"

const OWN_THREAD_NAME = "Agent Relay"

export type LoadError = RpcError | Unreachable | Gone

/** The `config` that gives a thread the relay's tools. Codex forgets it whenever the thread is unloaded. */
const toolsConfig = Effect.fnUntraced(function* (link: Link, cwd: string | null) {
  const toolServer = yield* link.transport.toolServer
  const { config } = yield* link.request("config/read", { cwd })
  return { mcp_servers: { [SERVER_NAME]: toolServer(config.mcp_servers?.[SERVER_NAME]) } }
})

/**
 * Loads and subscribes to a thread, with no change to its settings. It stays unloaded if another
 * Codex process holds it, and then still takes queued input.
 */
export const load = Effect.fnUntraced(function* (
  link: Link,
  threadId: string,
): Effect.fn.Return<TrackedThread, LoadError> {
  const thread = link.table.get(threadId)
  if (thread.subscribed) return thread
  const member = thread.isLoaded ? undefined : link.observer.known().find(({ nativeId }) => nativeId === threadId)
  const config = member && member.origin !== "found" ? yield* toolsConfig(link, member.cwd) : undefined
  // Codex stores a thread's sandbox only with its first turn. Until its user takes it over, a created one keeps its limit.
  const limit = member?.origin === "created" && member.promptedAt === null ? member.access : undefined
  const sandbox = limit === "hidden" ? "read-only" : limit
  const { version } = thread
  // Codex announces the thread before it answers.
  if (!thread.isLoaded) thread.woken = 1
  const resume = link.request("thread/resume", { threadId, excludeTurns: true, config, sandbox }).pipe(
    Effect.map((opened) => link.table.opened(opened, version)),
    Effect.tapError(() => Effect.sync(() => (thread.woken = thread.isLoaded ? thread.woken : 0))),
  )
  return yield* Effect.catchTag(resume, "Refused", (error): Effect.Effect<TrackedThread, LoadError> => {
    if (error.message.includes("active writer")) return Effect.succeed(thread)
    if (error.message.includes("is archived")) return Effect.fail(new Gone({ message: ARCHIVED }))
    if (!error.message.includes("no rollout found")) return Effect.fail(error)
    // A fresh thread and a deleted one refuse with the same words.
    return readThread(link, threadId).pipe(
      Effect.catchIf(
        ({ _tag, message }) => _tag === "Refused" && message.includes("not loaded"),
        () => Effect.fail(new Gone({ message: DELETED })),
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
  if (!thread.subscribed || thread.users > 0 || thread.id === link.table.own) return
  link.table.unsubscribed(thread)
  link.tell("thread/unsubscribe", { threadId: thread.id })
}

/** Starts a thread that has the relay's tools. A name is what makes Codex store it before its first message. */
export const startThread = Effect.fnUntraced(function* (
  link: Link,
  options: { readonly cwd: string; readonly name: string | undefined; readonly atMost?: Access | undefined },
) {
  const { cwd, name, atMost } = options
  const config = yield* toolsConfig(link, cwd)
  const params = { cwd, config, ephemeral: name === undefined }
  let opened = yield* link.request("thread/start", params)
  // Only a started thread shows what the user's layers of configuration come to. With no name it leaves no trace.
  if (atMost !== undefined && isWider(accessOf(opened), atMost)) {
    link.table.ignored.add(opened.thread.id)
    link.tell("thread/unsubscribe", { threadId: opened.thread.id })
    opened = yield* link.request("thread/start", { ...params, sandbox: atMost })
  }
  if (name !== undefined) yield* link.request("thread/name/set", { threadId: opened.thread.id, name })
  return { ...opened, thread: { ...opened.thread, name } }
})

/** The member `codex`: resumed if it lasts, else made anew. On a borrowed server it leaves no history. */
export const loadOwnThread = (link: Link): Effect.Effect<TrackedThread, LoadError> =>
  Effect.gen(function* () {
    const { table, transport, settings } = link
    const stored = link.observer.known().find(({ id }) => id === OWN_THREAD)?.nativeId ?? undefined
    const current = table.own ?? (transport.borrowed ? undefined : stored)
    if (current !== undefined && (!transport.borrowed || table.get(current).subscribed)) {
      table.own = current
      const resumed = yield* Effect.catchTag(load(link, current), "Gone", () => Effect.succeed(undefined))
      if (resumed !== undefined) return resumed
    }
    const opened = yield* startThread(link, {
      cwd: settings.codexCwd,
      name: transport.borrowed ? undefined : OWN_THREAD_NAME,
    })
    table.own = opened.thread.id
    return table.opened(opened, table.get(table.own).version)
  }).pipe((start) => link.starting.withPermit(start))

import { randomUUID } from "node:crypto"
import type { FakeThread, ThreadInput, ThreadOptions } from "./FakeThread.ts"

export interface Params extends ThreadOptions {
  readonly threadId: string
  readonly input: ReadonlyArray<{ readonly text: string }>
  readonly clientUserMessageId: string
  readonly queuedSubmissionId: string
  readonly expectedTurnId: string
  readonly cursor?: string
  readonly limit: number
}

export interface ServerState {
  readonly threads: Map<string, FakeThread>
  readonly start: (options: ThreadOptions) => FakeThread
  readonly loggedIn: () => boolean
}

const sandboxTypes: Readonly<Record<string, string>> = {
  "read-only": "readOnly",
  "danger-full-access": "dangerFullAccess",
}

const refuse = (message: string): never => {
  throw new Error(message)
}

const inputOf = ({ input, clientUserMessageId }: Params): ThreadInput => ({
  id: randomUUID(),
  clientUserMessageId,
  text: input.map(({ text }) => text).join(""),
})

/** The app-server's methods for one client, with Codex's own error texts. A throw is an error reply. */
export const methodsFor = (
  server: ServerState,
  subscriptions: Set<string>,
): Readonly<Record<string, (params: Params) => unknown>> => {
  const known = ({ threadId }: Params): FakeThread =>
    server.threads.get(threadId) ?? refuse(`thread not loaded: ${threadId}`)
  const usable = ({ threadId }: Params): FakeThread => {
    const thread = server.threads.get(threadId) ?? refuse(`no rollout found for thread id ${threadId}`)
    return thread.archived ? refuse(`session ${threadId} is archived.`) : thread
  }
  const subscribe = (thread: FakeThread): object => {
    subscriptions.add(thread.id)
    return { thread: thread.info, sandbox: { type: sandboxTypes[thread.options.sandbox ?? ""] ?? "workspaceWrite" } }
  }
  const dequeue = (params: Params): ThreadInput | undefined => {
    const { queue } = usable(params)
    const index = queue.findIndex(({ id }) => id === params.queuedSubmissionId)
    return index < 0 ? undefined : queue.splice(index, 1)[0]
  }

  return {
    initialize: () => ({}),
    "account/read": () => ({ account: null, requiresOpenaiAuth: !server.loggedIn() }),
    "config/read": () => ({ config: { mcp_servers: {}, sandbox_mode: "workspace-write" } }),
    "skills/list": () => ({ data: [] }),
    "fs/getMetadata": () => ({}),
    "thread/goal/get": () => ({ goal: null }),
    "thread/backgroundTerminals/list": () => ({ data: [] }),
    "thread/archive": (params) => known(params).archive(),
    "thread/unarchive": (params) => void (known(params).archived = false),
    "thread/start": (params) => subscribe(server.start(params)),
    "thread/read": (params) => ({ thread: known(params).info }),
    "thread/name/set": (params) => void (known(params).name = params.name),
    "thread/section/move": (params) => void (known(params).filed = true),
    "thread/unsubscribe": ({ threadId }) => subscriptions.delete(threadId),
    "thread/loaded/list": () => ({
      data: [...server.threads.values()].filter(({ status }) => status !== "notLoaded").map(({ id }) => id),
    }),
    "thread/resume": (params) => {
      const thread = usable(params)
      if (!thread.isStored) refuse(`no rollout found for thread id ${thread.id}`)
      if (thread.status === "notLoaded") thread.setStatus("idle")
      thread.runQueue()
      return subscribe(thread)
    },
    "thread/turns/list": (params) => {
      const thread = known(params)
      if (!thread.isStored) refuse(`thread ${thread.id} is not materialized yet`)
      const end = params.cursor ? Number(params.cursor) : thread.turns.length
      const start = Math.max(0, end - params.limit)
      return { data: thread.turns.slice(start, end).reverse(), nextCursor: start > 0 ? String(start) : null }
    },
    "thread/queue/list": (params) => ({ data: usable(params).queue }),
    "thread/queue/add": (params) => {
      const thread = usable(params)
      thread.queue.push(inputOf(params))
      thread.runQueue()
    },
    "thread/queue/delete": (params) => ({ deleted: dequeue(params) !== undefined }),
    "thread/queue/start": (params) => {
      if (usable(params).running) refuse("thread already has an active or pending turn")
      usable(params).take(dequeue(params) ?? refuse("queued submission not found"))
    },
    "turn/steer": (params) => {
      if (known(params).running?.turn.id !== params.expectedTurnId) refuse("no active turn to steer")
      known(params).take(inputOf(params))
    },
    "turn/interrupt": (params) => known(params).interrupt(),
  }
}

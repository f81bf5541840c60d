import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import { randomUUID } from "node:crypto"
import type { CodexTransport } from "../services/CodexTransport.ts"
import { messageOf } from "../services/Errors.ts"
import { Unreachable } from "../services/Harness.ts"
import { methodsFor, type Params, type ServerState } from "./fakeCodexMethods.ts"
import { FakeThread, type ThreadHost, type ThreadOptions } from "./FakeThread.ts"
import { type FakeOptions, withDefaults } from "./Script.ts"

const MAX_FRAMES = 10_000

export interface FakeCodexOptions extends FakeOptions {
  /** False makes it a server that the relay spawned. */
  readonly borrowed?: boolean | undefined
  /** Whether to lose this notification. */
  readonly lose?: ((method: string) => boolean) | undefined
}

interface Client {
  readonly subscriptions: Set<string>
  readonly deliver: (message: object) => void
  readonly closed: Deferred.Deferred<never, Unreachable>
}

/** A Codex app-server in memory. The relay talks to it through its real client. */
export class FakeCodex extends Context.Service<
  FakeCodex,
  {
    readonly transport: CodexTransport["Service"]
    /** Opens a thread as a TUI would, and gives its id. */
    readonly open: (options?: ThreadOptions) => string
    /** Types into a thread as its user. It joins a running turn, unless `how` is `queue`. */
    readonly prompt: (threadId: string, text: string, how?: "steer" | "queue") => void
    readonly interrupt: (threadId: string) => void
    readonly archive: (threadId: string) => void
    /** The user input in a thread's history, one list for each turn. */
    readonly history: (threadId: string) => Array<Array<string>>
    readonly setLoggedIn: (loggedIn: boolean) => void
    /** Cuts every connection, and leaves the server running. */
    readonly disconnect: () => void
    readonly kill: () => void
    readonly restart: () => void
  }
>()("agent-relay/testing/FakeCodex") {
  static readonly make = (options: FakeCodexOptions = {}): Effect.Effect<FakeCodex["Service"], never, Scope.Scope> =>
    make(options)
  static readonly layer = (options: FakeCodexOptions = {}): Layer.Layer<FakeCodex> =>
    Layer.effect(FakeCodex, make(options))
}

const make = Effect.fnUntraced(function* (
  options: FakeCodexOptions,
): Effect.fn.Return<FakeCodex["Service"], never, Scope.Scope> {
  const fork = yield* FiberSet.makeRuntime<never, void, never>()
  const clients = new Set<Client>()
  const threads = new Map<string, FakeThread>()
  const down = new Unreachable({ message: "The fake Codex is not running." })
  let isUp = true
  let loggedIn = true

  const notify: ThreadHost["notify"] = (method, params) => {
    for (const { subscriptions, deliver } of clients) {
      if ((method.startsWith("thread/") || subscriptions.has(params.threadId)) && !options.lose?.(method))
        deliver({ method, params })
    }
  }
  const host = { ...withDefaults(options), fork, notify }
  const server: ServerState = {
    threads,
    loggedIn: () => loggedIn,
    start: (threadOptions) => {
      const thread = new FakeThread(host, threadOptions)
      threads.set(thread.id, thread)
      notify("thread/started", { threadId: thread.id, thread: thread.info })
      return thread
    },
  }

  /** Frames take time, and keep their order. Those still on the line when it is cut are lost. */
  const line = Effect.fnUntraced(function* (client: () => Client, arrive: (frame: string) => void) {
    const frames = yield* Queue.dropping<string>(MAX_FRAMES)
    yield* Effect.gen(function* () {
      const batch = yield* Queue.takeAll(frames)
      yield* host.pause
      for (const frame of batch) if (clients.has(client())) arrive(frame)
    }).pipe(Effect.forever, Effect.forkScoped)
    return (frame: string): void => void Queue.offerUnsafe(frames, frame)
  })

  const connect: CodexTransport["Service"]["connect"] = Effect.fnUntraced(function* (receive) {
    if (!isUp) return yield* down
    const subscriptions = new Set<string>()
    const methods = methodsFor(server, subscriptions)
    const toClient = yield* line(() => client, receive)
    const client: Client = {
      subscriptions,
      deliver: (message) => toClient(JSON.stringify(message)),
      closed: Deferred.makeUnsafe(),
    }
    const send = yield* line(
      () => client,
      (frame) => {
        const { id, method, params } = JSON.parse(frame) as { id?: number; method?: string; params: Params }
        if (id === undefined || method === undefined) return
        try {
          const handle = methods[method]
          if (handle === undefined) throw new Error(`unknown method ${method}`)
          client.deliver({ id, result: handle(params) ?? {} })
        } catch (error) {
          client.deliver({ id, error: { code: -32600, message: messageOf(error) } })
        }
      },
    )
    yield* Effect.acquireRelease(
      Effect.sync(() => clients.add(client)),
      () => Effect.sync(() => clients.delete(client)),
    )
    return { send, closed: Deferred.await(client.closed) }
  })

  const disconnect = (): void => {
    const cut = [...clients]
    clients.clear()
    for (const { closed } of cut) Deferred.doneUnsafe(closed, Exit.fail(down))
  }

  return {
    transport: {
      borrowed: options.borrowed ?? true,
      exclusive: false,
      toolServer: Effect.succeed(() => ({})),
      connect,
    },
    open: (threadOptions = {}) => server.start(threadOptions).id,
    prompt: (threadId, text, how) => {
      const thread = isUp ? threads.get(threadId) : undefined
      const input = { id: randomUUID(), clientUserMessageId: randomUUID(), text }
      if (thread?.status === "notLoaded") thread.setStatus("idle")
      if (how === "queue") thread?.queue.push(input)
      else thread?.take(input)
      thread?.runQueue()
    },
    interrupt: (threadId) => threads.get(threadId)?.interrupt(),
    archive: (threadId) => threads.get(threadId)?.archive(),
    history: (threadId) =>
      (threads.get(threadId)?.turns ?? []).map(({ items }) =>
        items.filter(({ type }) => type === "userMessage").map(({ text }) => text),
      ),
    setLoggedIn: (value) => void (loggedIn = value),
    disconnect,
    kill: () => {
      isUp = false
      for (const thread of threads.values()) {
        thread.unload()
        if (!thread.isStored) threads.delete(thread.id)
      }
      disconnect()
    },
    restart: () => void (isUp = true),
  }
})

import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { randomUUID } from "node:crypto"
import type { DshContext, Events, NewSession, OptionalServices, StepDecision, Tool } from "../plugin/dsh.ts"
import type { Access } from "../services/Member.ts"
import { type AgentHost, FakeAgent, repaired, type StoredSession } from "./FakeAgent.ts"
import { type FakeOptions, withDefaults } from "./Script.ts"

/** One DSH home. Processes come and go over it. */
export interface SessionStore {
  readonly home: string
  readonly sessions: Map<string, StoredSession>
  readonly archived: Array<string>
}

export interface FakeDshOptions extends FakeOptions {
  /** Which line of DSH's services to have. */
  readonly version?: "0.1" | "0.2" | undefined
  /** Services to leave out, as some profiles do. */
  readonly without?: ReadonlyArray<keyof OptionalServices> | undefined
}

export interface DshProcess {
  readonly ctx: DshContext
  readonly agents: ReadonlyMap<string, FakeAgent>
  readonly tools: ReadonlyMap<string, Tool>
  readonly load: (id: string) => FakeAgent | undefined
  readonly unload: (id: string) => void
  readonly archive: (id: string) => void
  /** Asks for approval of a tool call, as DSH does. `inWindow` is the answer in the session's own window. */
  readonly requestApproval: (id: string, reason: string, inWindow: () => Promise<string>) => Promise<string>
  /** SIGKILL: what was not flushed is lost. */
  readonly kill: () => void
  /** SIGTERM: pending input is discarded, exactly as if the user had removed it. */
  readonly terminate: () => void
}

export const storeSession = (
  store: SessionStore,
  cwd: string,
  title?: string,
  access: Access = "workspace-write",
): string => {
  const id = `session-${randomUUID()}`
  store.sessions.set(id, { header: { id, cwd }, title, access, events: [], nextTurn: [], nextStep: [] })
  return id
}

/** A DSH process as a plugin sees it. */
export const startProcess = Effect.fnUntraced(function* (
  store: SessionStore,
  options: FakeDshOptions,
): Effect.fn.Return<DshProcess, never, Scope.Scope> {
  const fibers = yield* FiberSet.make()
  const fork = yield* FiberSet.runtime(fibers)()
  const run = yield* FiberSet.runtimePromise(fibers)()
  const script = withDefaults(options)
  const agents = new Map<string, FakeAgent>()
  const tools = new Map<string, Tool>()
  const listeners = new Set<{ readonly name: keyof Events; readonly listener: unknown }>()
  let isAlive = true

  const listenersOf = <K extends keyof Events>(name: K): Array<Events[K]> =>
    [...listeners].filter((entry) => isAlive && entry.name === name).map(({ listener }) => listener as Events[K])
  const host: AgentHost = {
    ...script,
    fork,
    emit: (name, ...event) => listenersOf(name).forEach((listener) => Reflect.apply(listener, undefined, event)),
    preStep: (event, decision) =>
      listenersOf("agent/pre-step").reduce<() => Promise<StepDecision>>(
        (next, listener) => () => listener(event, next),
        () => Promise.resolve(decision),
      )(),
  }
  /** A service call takes time, and never returns from a process that has ended. */
  const later = <A>(action: () => A): Promise<A> =>
    run(Effect.flatMap(script.pause, () => (isAlive ? Effect.sync(action) : Effect.never)))

  const load = (id: string): FakeAgent | undefined => {
    const stored = store.sessions.get(id)
    if (stored === undefined || agents.has(id) || !isAlive) return agents.get(id)
    const agent = new FakeAgent(host, stored)
    agents.set(id, agent)
    host.emit("agent/created", { agent })
    return agent
  }
  const stored = (id: string): StoredSession => {
    const session = store.sessions.get(id)
    if (session === undefined) throw Object.assign(new Error("not found"), { code: "SESSION_QUERY_SESSION_NOT_FOUND" })
    return session
  }
  const create = ({ workspaceId, cwd }: NewSession): Promise<{ sessionId: string }> =>
    later(() => ({ sessionId: storeSession(store, workspaceId ?? cwd ?? "") }))
  const rename = ({ sessionId, title }: { sessionId: string; title: string }): Promise<unknown> =>
    later(() => {
      stored(sessionId).title = title
      load(sessionId)?.append({ type: "session/title", data: { title } })
    })

  const services: Partial<OptionalServices> = {
    dshHomePath: () => store.home,
    sessionPersistence: {},
    userQuestions: { ask: ({ signal }) => run(Effect.never, { signal }) },
    sessionQuery: {
      listSessions: () => later(() => [...store.sessions.values()]),
      readSession: (id) =>
        later(() => ({
          events: repaired(stored(id).events),
          ...(agents.has(id) && { events: [...(agents.get(id)?.events ?? [])] }),
        })),
      readTitleSnapshots: (ids) =>
        later(() =>
          ids.map((sessionId) => ({ sessionId, value: { title: { title: stored(sessionId).title ?? "" } } })),
        ),
    },
    workspaceRegistry: { archivedSessionIds: store.archived, create: (path) => later(() => ({ id: path })) },
    sandboxPolicy: { resolve: ({ session }) => ({ mode: stored(session.header.id).access }) },
    permissionPresets: { set: (session, name) => void (stored(session.header.id).access = name as Access) },
    ...(options.version === "0.1"
      ? {
          typert: { lookups: { get: () => ({ resolve: (id) => later(() => load(id)) }) } },
          apiProxy: {
            sessions: {
              create: async ({ payload }) => ({ result: { ok: true, value: await create(payload) } }),
              rename: async ({ payload }) => ({ result: { ok: true, value: await rename(payload) } }),
            },
          },
        }
      : {
          sessionController: {
            create,
            rename,
            resolveAgent: (id) =>
              later(() =>
                store.sessions.has(id)
                  ? { agent: load(id) }
                  : { error: { code: "session/not-found", message: "not found" } },
              ),
          },
        }),
  }

  const kill = (): void => {
    isAlive = false
    for (const agent of agents.values()) agent.halt()
    agents.clear()
  }

  return {
    agents,
    tools,
    load,
    kill,
    requestApproval: (id, reason, inWindow) => {
      const agent = agents.get(id)
      const [listener] = listenersOf("approval/request")
      return agent && listener ? listener({ agent, toolName: "bash", reason }, inWindow) : inWindow()
    },
    unload: (id) => {
      const agent = agents.get(id)
      agent?.cancel()
      agent?.flush()
      if (agent && agents.delete(id)) host.emit("agent/disposed", { agent })
    },
    archive: (id) => {
      host.emit("domain/changed", { domain: "workspace", value: { archivedSessionIds: [...store.archived, id] } })
      store.archived.push(id)
    },
    terminate: () => {
      for (const agent of agents.values()) {
        for (const { id } of [...agent.inbox.nextTurn, ...agent.inbox.nextStep]) agent.inbox.remove(id)
        agent.cancel()
        agent.flush()
      }
      kill()
    },
    ctx: {
      agents: { get: (id) => agents.get(id), list: () => [...agents.values()] },
      sessions: { flush: ({ header }) => later(() => agents.get(header.id)?.flush()) },
      tools: {
        get: (name) => tools.get(name),
        register: (tool) => {
          tools.set(tool.name, tool)
          return () => void tools.delete(tool.name)
        },
      },
      get: (name) => (options.without?.includes(name) ? undefined : services[name]),
      on: (name, listener) => {
        const entry = { name, listener }
        listeners.add(entry)
        return () => void listeners.delete(entry)
      },
      // None of the services that plugins wait for is faked.
      inject: () => {},
      effect: (setup) => {
        const dispose = setup()
        fork(
          Effect.ensuring(
            Effect.never,
            Effect.promise(async () => dispose()),
          ),
        )
      },
    },
  }
})

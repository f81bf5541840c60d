import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { randomUUID } from "node:crypto"
import { messageOf } from "../services/Errors.ts"
import { Gone, type Input, NoDirectory, Unreachable } from "../services/Harness.ts"
import type { Access } from "../services/Member.ts"
import type {
  Agent,
  DshContext,
  Events,
  NewSession,
  OptionalServices,
  ProxyCall,
  RelayedMessage,
  SessionEvent,
  SessionHeader,
} from "./dsh.ts"

// All that differs between DSH versions and profiles. Each difference is found by its feature, never by a version number.

export const ARCHIVED = "The DSH session is archived."
export const DELETED = "The DSH session was deleted."

/** The prefix keeps the sender from ever equalling a session's parent, whose messages DSH takes as instructions. */
export const relayedMessage = ({ id, text, sender }: Pick<Input, "id" | "text" | "sender">): RelayedMessage => ({
  id,
  role: "user",
  content: [{ type: "text", text }],
  source: { kind: "agent-message", form: "relay", senderSessionId: `relay:${sender}` },
})

export const isTopLevel = (header: SessionHeader): boolean => header.origin !== "subagent"

export const call = <A>(what: string, action: () => Promise<A>): Effect.Effect<A, Unreachable> =>
  Effect.tryPromise({
    try: action,
    catch: (error) => new Unreachable({ message: `DSH could not ${what}: ${messageOf(error)}` }),
  })

const lacking = (feature: string): Effect.Effect<never, Unreachable> =>
  Effect.fail(new Unreachable({ message: `This DSH profile gives plugins no way to ${feature}.` }))

export const listen = <K extends keyof Events>(
  ctx: DshContext,
  name: K,
  listener: Events[K],
  options?: { prepend: boolean },
): Effect.Effect<void, never, Scope.Scope> =>
  Effect.asVoid(
    Effect.acquireRelease(
      Effect.sync(() => ctx.on(name, listener, options)),
      (dispose) => Effect.sync(dispose),
    ),
  )

/** The features that this host lacks, in words for `status`. */
export const missingFeatures = (ctx: DshContext): Array<string> => {
  const has = (...names: Array<keyof OptionalServices>): boolean => names.some((name) => ctx.get(name) !== undefined)
  return Object.entries({
    "listing unloaded sessions or checking their history": has("sessionQuery"),
    "waking unloaded sessions": has("sessionController", "typert"),
    "creating sessions": has("sessionController", "apiProxy"),
    "showing approvals in a session": has("userQuestions"),
  }).flatMap(([feature, isThere]) => (isThere ? [] : feature))
}

/** With no sandbox, or one that cannot be read, a session counts as having full access. */
export const accessOf = (ctx: DshContext, { session }: Agent): Access => {
  try {
    return ctx.get("sandboxPolicy")?.resolve({ session }).mode ?? "danger-full-access"
  } catch {
    return "danger-full-access"
  }
}

export const isArchived = (ctx: DshContext, id: string): boolean => {
  try {
    return ctx.get("workspaceRegistry")?.archivedSessionIds.includes(id) ?? false
  } catch {
    // The registry throws until it has started.
    return false
  }
}

/** DSH's own file system is asked, since it need not be this machine's. Only a clear "no" counts. */
export const checkDirectory = (ctx: DshContext, cwd: string | null | undefined): Effect.Effect<void, NoDirectory> => {
  const fs = ctx.get("fs")
  if (!cwd || fs === undefined) return Effect.void
  return Effect.tryPromise(async () => (await fs.stat(await fs.resolve(cwd, { cwd }))) === undefined).pipe(
    Effect.orElseSucceed(() => false),
    Effect.flatMap((isMissing) => (isMissing ? Effect.fail(NoDirectory.at(cwd)) : Effect.void)),
  )
}

/** Until its store is mounted, DSH reports every session as missing. */
export const hasStore = (ctx: DshContext): boolean => !!ctx.get("sessionQuery") && !!ctx.get("sessionPersistence")

export const listSessions = (ctx: DshContext): Effect.Effect<Array<SessionHeader>, Unreachable> =>
  Effect.map(
    call("list its sessions", async () => (await ctx.get("sessionQuery")?.listSessions()) ?? []),
    (sessions) => sessions.map(({ header }) => header).filter(isTopLevel),
  )

export const readLog = (
  ctx: DshContext,
  id: string,
): Effect.Effect<ReadonlyArray<SessionEvent>, Unreachable | Gone> => {
  // Where a loaded session shows its log, that spares a deep copy of all of it.
  const inMemory = ctx.agents.get(id)?.session.events
  if (inMemory !== undefined) return Effect.succeed(inMemory)
  const query = ctx.get("sessionQuery")
  if (query === undefined) return lacking("read a session's history")
  const read = Effect.tryPromise({
    try: async () => (await query.readSession(id)).events,
    catch: (error) =>
      Predicate.hasProperty(error, "code") && error.code === "SESSION_QUERY_SESSION_NOT_FOUND" && hasStore(ctx)
        ? new Gone({ message: DELETED })
        : new Unreachable({ message: `DSH could not read the session: ${messageOf(error)}` }),
  })
  // A host that is still booting can miss a session that exists.
  return Effect.catchTag(read, "Gone", () => Effect.delay(read, "1 second"))
}

/** The loaded agent of a session, with its own preset and model. */
export const wake = Effect.fnUntraced(function* (
  ctx: DshContext,
  id: string,
): Effect.fn.Return<Agent, Unreachable | Gone> {
  const loaded = ctx.agents.get(id)
  if (loaded !== undefined) return loaded
  const controller = ctx.get("sessionController")
  const lookup = ctx.get("typert")?.lookups.get("agent")
  const resolve = controller
    ? async (): Promise<Agent | undefined> => {
        const { agent, error } = await controller.resolveAgent(id)
        if (error)
          throw new Error(error.code === "session/writer-held" ? "another DSH process has it open" : error.message)
        return agent
      }
    : lookup && (async () => lookup.resolve(id))
  if (resolve === undefined) return yield* lacking("wake an unloaded session, so mail waits until it is opened")
  const woken = yield* Effect.result(call("load the session", resolve))
  if (woken._tag === "Success" && woken.success !== undefined) return woken.success
  const sessions = hasStore(ctx) ? yield* listSessions(ctx) : undefined
  if (sessions?.some((header) => header.id === id) === false) yield* readLog(ctx, id)
  return yield* woken._tag === "Failure" ? woken.failure : new Unreachable({ message: "DSH is still starting." })
})

/** Creates and titles a top-level session, and gives its id. */
export const createSession = (
  ctx: DshContext,
  cwd: string,
  title: string,
  agentPreset: string | undefined,
): Effect.Effect<string, Unreachable> => {
  const proxy = ctx.get("apiProxy")?.sessions
  const viaProxy =
    <P, A>(method: ProxyCall<P, A>) =>
    async (payload: P): Promise<A> => {
      const { result } = await method({ rpcId: randomUUID(), payload })
      if (result.ok) return result.value
      throw new Error(result.error.message)
    }
  const sessions =
    ctx.get("sessionController") ??
    (proxy && { create: viaProxy(proxy.create.bind(proxy)), rename: viaProxy(proxy.rename.bind(proxy)) })
  if (sessions === undefined) return lacking("create a session")
  return call("create the session", async () => {
    const workspace = await ctx.get("workspaceRegistry")?.create(cwd)
    const request: NewSession = {
      ...(workspace ? { workspaceId: workspace.id } : { cwd }),
      ...(agentPreset && { agentPreset }),
    }
    const { sessionId } = await sessions.create(request)
    await sessions.rename({ sessionId, title })
    return sessionId
  })
}

/** Whether a tool's result reached the log as a success. DSH 0.1 keeps the flag on the result's first block. */
export const isToolSuccess = ({ data: { message } }: Extract<SessionEvent, { type: "tool/result" }>): boolean =>
  !(message.isError ?? message.content[0]?.isError)

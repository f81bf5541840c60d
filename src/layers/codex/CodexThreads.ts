import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { until } from "../../programs/listeners.ts"
import { CodexTransport } from "../../services/CodexTransport.ts"
import { Settings } from "../../services/Config.ts"
import { CodexThreads, type Observer, Unreachable } from "../../services/Harness.ts"
import { Host } from "../../services/Host.ts"
import type { CodexState } from "../../services/Status.ts"
import { SERVER_NAME } from "../../services/version.ts"
import { connect } from "./connect.ts"
import { openConversation, type WithLink } from "./conversation.ts"
import { createThread } from "./createThread.ts"
import { census, discover } from "./discovery.ts"
import type { Link } from "./Link.ts"
import { makeArchiver } from "./ownThreads.ts"
import { asUnreachable, type RpcError } from "./rpc.ts"
import { checkWindow } from "./window.ts"

const CHECK_SPACING_MS = 3000
const SILENT_AFTER_MS = 5000
const FIRST_RETRY_MS = 50
/** Looking for a socket costs nothing; spawning a server that fails does. */
const LAST_RETRY_MS = { borrowed: 400, spawned: 5000 }

const NO_LOGIN = "Codex has no login. Run `codex login`; mail waits until then."
const SILENT = "Codex does not answer. Resume or restart its server; mail waits until then."

export const layer: Layer.Layer<CodexThreads, never, CodexTransport | Settings | Host> = Layer.effect(
  CodexThreads,
  Effect.gen(function* () {
    const transport = yield* CodexTransport
    const host = yield* Host
    const services = Context.pick(CodexTransport, Settings)(yield* Effect.context<CodexTransport | Settings>())
    let current: { readonly link: Link; readonly ended: Deferred.Deferred<never, Unreachable> } | undefined
    let state: CodexState | undefined

    const setState = Effect.fnUntraced(function* (name: CodexState["state"], reason?: string) {
      if (state?.state === name && state.reason === reason) return
      const codex = (state = { state: name, reason, command: transport.command })
      host.publish(() => ({ codex }))
      yield* Effect.logInfo(
        `Codex: ${reason ?? `connected.${transport.command ? ` Join it with: ${transport.command}` : ""}`}`,
      )
    })

    const withLink: WithLink = (use) =>
      Effect.suspend(() =>
        current === undefined || state?.state !== "connected"
          ? Effect.fail(new Unreachable({ message: state?.reason ?? "The relay is still connecting to Codex." }))
          : Effect.raceFirst(use(current.link), Deferred.await(current.ended)),
      )

    /** Keeps the state honest: a frozen server leaves its connection open, and a login can come at any time. */
    const check = Effect.fnUntraced(function* (link: Link): Effect.fn.Return<void, RpcError> {
      const silence = Effect.andThen(Effect.delay(setState("waiting", SILENT), SILENT_AFTER_MS), Effect.never)
      const { account, requiresOpenaiAuth } = yield* census(link).pipe(
        Effect.andThen(link.request("account/read", {})),
        Effect.raceFirst(silence),
      )
      yield* requiresOpenaiAuth && !account ? setState("unauthenticated", NO_LOGIN) : setState("connected")
    })

    /** A thread that started while the bridge was down lacks its tools until a reload, which spares healthy servers. */
    const restoreTools = Effect.fnUntraced(function* (link: Link) {
      yield* until(
        host.subscribe,
        CHECK_SPACING_MS,
        Effect.sync(() => host.leader()?.report.bridgeUrl),
      )
      const { config } = yield* link.request("config/read", {})
      if (config.mcp_servers?.[SERVER_NAME] === undefined || link.table.threads.size === 0) return
      const reload = link.request("config/mcpServer/reload", {})
      // The second one is for a thread whose start was still failing at the first.
      yield* Effect.andThen(reload, Effect.delay(reload, CHECK_SPACING_MS))
    })

    const serve = Effect.fnUntraced(function* (observer: Observer, onConnected: () => void) {
      const link = yield* connect(observer)
      const ended = Deferred.makeUnsafe<never, Unreachable>()
      current = { link, ended }
      yield* Effect.addFinalizer(() => {
        current = undefined
        return Deferred.fail(ended, new Unreachable({ message: "The connection to Codex was lost." }))
      })
      const keep = Effect.gen(function* () {
        const archiveIdle = makeArchiver(link)
        yield* check(link)
        onConnected()
        if (transport.borrowed) yield* Effect.forkScoped(Effect.ignore(restoreTools(link), { log: "Warn" }))
        return yield* Effect.raceFirst(
          discover(link),
          Effect.forever(Effect.delay(Effect.andThen(check(link), archiveIdle), CHECK_SPACING_MS)),
        )
      })
      return yield* Effect.raceFirst(link.closed, Effect.mapError(keep, asUnreachable))
    }, Effect.scoped)

    const stayConnected = Effect.fnUntraced(function* (observer: Observer) {
      yield* Effect.addFinalizer(() => Effect.sync(() => host.publish(() => ({ codex: (state = undefined) }))))
      const longest = transport.borrowed ? LAST_RETRY_MS.borrowed : LAST_RETRY_MS.spawned
      for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, longest)) {
        const { message } = yield* Effect.flip(serve(observer, () => (delay = FIRST_RETRY_MS)))
        yield* setState("waiting", message)
        yield* Effect.sleep(delay)
      }
    })

    return CodexThreads.of({
      name: "codex",
      site: undefined,
      watch: (observer) => Effect.provideContext(host.whileLeading(stayConnected(observer)), services),
      open: (member) => openConversation(withLink, member),
      checkWindow: (threadId) =>
        Effect.ignore(
          Effect.timeout(
            withLink((link) => checkWindow(link, threadId)),
            SILENT_AFTER_MS,
          ),
        ),
      create: (request) => withLink((link) => createThread(link, request)).pipe(Effect.mapError(asUnreachable)),
    })
  }),
)

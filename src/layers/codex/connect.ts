import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import { CodexTransport } from "../../services/CodexTransport.ts"
import { Settings } from "../../services/Config.ts"
import { type Observer, Unreachable } from "../../services/Harness.ts"
import { SERVER_NAME, VERSION } from "../../services/version.ts"
import type { Link } from "./Link.ts"
import { answerRequest } from "./prompts.ts"
import { MUTED_NOTIFICATIONS } from "./protocol.ts"
import { asUnreachable, connectRpc } from "./rpc.ts"
import { ThreadTable } from "./ThreadTable.ts"

const INITIALIZE_TIMEOUT_MS = 30_000

/** Opens and initializes one connection. */
export const connect = Effect.fnUntraced(function* (
  observer: Observer,
): Effect.fn.Return<Link, Unreachable, Settings | CodexTransport | Scope.Scope> {
  const transport = yield* CodexTransport
  const settings = yield* Settings
  const clock = yield* Clock.Clock
  const table = new ThreadTable(observer, () => clock.currentTimeMillisUnsafe())
  const answering = yield* FiberMap.make<string | number>()
  const fork = yield* FiberMap.runtime(answering)()
  const ready = Deferred.makeUnsafe<Link>()

  const rpc = yield* connectRpc(transport, {
    notification: (notification) => {
      if (notification.method === "serverRequest/resolved") {
        const fiber = FiberMap.getUnsafe(answering, notification.params.requestId)
        if (fiber._tag === "Some") fiber.value.interruptUnsafe()
      }
      table.hear(notification)
    },
    // A pending request is replayed, with the same id, on every resume.
    request: (request) => {
      const answer = Effect.flatMap(Deferred.await(ready), (link) => answerRequest(link, request))
      fork(request.id, Effect.ignore(answer), { onlyIfMissing: true })
    },
  })

  const capabilities = { experimentalApi: true, optOutNotificationMethods: MUTED_NOTIFICATIONS }
  yield* rpc.request("initialize", { clientInfo: { name: SERVER_NAME, version: VERSION }, capabilities }).pipe(
    Effect.mapError(asUnreachable),
    Effect.raceFirst(rpc.closed),
    Effect.timeoutOrElse({
      duration: INITIALIZE_TIMEOUT_MS,
      orElse: () => Effect.fail(new Unreachable({ message: "Codex does not answer. Resume or restart its server." })),
    }),
  )
  rpc.send({ method: "initialized" })
  const link = { ...rpc, settings, transport, observer, table, starting: Semaphore.makeUnsafe(1) }
  yield* Deferred.succeed(ready, link)
  return link
})

import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { until } from "../../programs/listeners.ts"
import { Bridge } from "../../services/Bridge.ts"
import { bridgeUrlAt, Settings } from "../../services/Config.ts"
import { messageOf, SetupError } from "../../services/Errors.ts"
import { Host } from "../../services/Host.ts"
import { MAX_WAIT_MS } from "../../services/Operations.ts"
import type { Relay } from "../../services/Relay.ts"
import { makeRoutes } from "./routes.ts"

const MAX_CONNECTIONS = 2048
const REQUEST_TIMEOUT_MS = 30_000
const RECHECK_MS = 60_000

/** The bridge's address, which the Codex connection needs before the operations exist. */
export const layer: Layer.Layer<Bridge, never, Host> = Layer.effect(
  Bridge,
  Host.useSync((host) => ({
    url: until(
      host.subscribe,
      RECHECK_MS,
      Effect.sync(() => host.leader()?.report.bridgeUrl),
    ),
  })),
)

const listen = Effect.gen(function* () {
  const host = yield* Host
  const { bridgePort } = yield* Settings
  const publish = (bridgeUrl: string | undefined, problem: string | undefined): void => {
    host.publish(() => ({ bridgeUrl }))
    host.warn("bridge", problem)
  }

  const server = yield* Effect.acquireRelease(
    Effect.sync(() => createServer({ requestTimeout: REQUEST_TIMEOUT_MS, keepAliveTimeout: 60_000 })),
    (server) => Effect.sync(() => server.close().closeAllConnections()),
  )
  server.maxConnections = MAX_CONNECTIONS
  // Ends a client that stops reading, and no long poll.
  server.timeout = MAX_WAIT_MS + REQUEST_TIMEOUT_MS
  server.on("request", yield* makeRoutes).on("error", () => {})

  yield* Effect.tryPromise({
    try: () => once(server.listen(bridgePort, "127.0.0.1"), "listening"),
    catch: (error) =>
      new SetupError({
        message: `The bridge cannot listen on port ${bridgePort} (${messageOf(error)}). Free the port or change bridgePort; the relay keeps trying.`,
      }),
  }).pipe(
    Effect.tapError(({ message }) => Effect.sync(() => publish(undefined, message))),
    Effect.onInterrupt(() => Effect.sync(() => publish(undefined, undefined))),
  )

  const url = bridgeUrlAt((server.address() as AddressInfo).port)
  yield* Effect.acquireRelease(
    Effect.sync(() => publish(url, undefined)),
    () => Effect.sync(() => publish(undefined, undefined)),
  )
  yield* Effect.logInfo(`The bridge listens at ${url}`)
  return yield* Effect.never
})

/** Serves the operations over HTTP whenever this host holds the lock. */
export const layerServer: Layer.Layer<never, never, Host | Settings | Relay> = Layer.effectDiscard(
  Host.use((host) => host.supervise("bridge", host.whileLeading(listen))),
)

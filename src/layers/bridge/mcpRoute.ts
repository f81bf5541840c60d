import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as NodeHttpServerRequest from "@effect/platform-node/NodeHttpServerRequest"
import * as McpServer from "effect/ai/McpServer"
import * as ByteSize from "effect/ByteSize"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as HttpIncomingMessage from "effect/http/HttpIncomingMessage"
import * as HttpRouter from "effect/http/HttpRouter"
import * as HttpServerRequest from "effect/http/HttpServerRequest"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import type { IncomingMessage, ServerResponse } from "node:http"
import { type Invoke, serverInfo, toolkit } from "../../mcp/toolkit.ts"
import type { Relay } from "../../services/Relay.ts"
import { withRequestId } from "../../services/requestIds.ts"
import { bearerToken, type BodyLimit, callerDirectory, written } from "./http.ts"

const MAX_SESSIONS = 1000

/** `POST /mcp`. The token is checked on every request, so an MCP session carries no identity. */
export const makeMcpRoute = Effect.fnUntraced(function* (
  relay: Relay["Service"],
  limit: BodyLimit,
  scope: Scope.Scope,
): Effect.fn.Return<(request: IncomingMessage, response: ServerResponse) => void> {
  const invoke: Invoke = Effect.fnUntraced(function* (method, params, meta) {
    const request = Option.getOrThrow(yield* Effect.serviceOption(HttpServerRequest.HttpServerRequest))
    const response = NodeHttpServerRequest.toServerResponse(request) as ServerResponse
    const incoming = NodeHttpServerRequest.toIncomingMessage(request) as IncomingMessage
    const credential = { token: bearerToken(incoming), meta, cwd: yield* callerDirectory(incoming) }
    // MCP lets a call outlive its connection, but its answer could not be delivered, so it must take no mail.
    const sent = yield* Effect.forkIn(written(response), scope, { startImmediately: true })
    const handOver = yield* Scope.fork(scope)
    const close = (exit: Exit.Exit<unknown, unknown>): Effect.Effect<void> => Scope.close(handOver, exit)
    return yield* relay.identify(credential).pipe(
      Effect.flatMap((caller) => withRequestId(method, params, (given) => relay.call(caller, method, given))),
      Scope.provide(handOver),
      Effect.raceFirst(Fiber.join(sent)),
      Effect.onError((cause) => close(Exit.failCause(cause))),
      Effect.tap(Effect.forkIn(Effect.flatMap(Fiber.await(sent), close), scope)),
    )
  })

  const server = McpServer.layerHttp({
    ...serverInfo,
    path: "/mcp",
    registrations: toolkit(invoke),
    maxSessions: MAX_SESSIONS,
    allowSessionTermination: true,
  })
  const app = yield* HttpRouter.toHttpEffect(server).pipe(Scope.provide(scope), Effect.orDie)
  const bounded = Effect.provideService(app, HttpIncomingMessage.MaxBodySize, ByteSize.bytes(limit.bytes))
  return yield* NodeHttpServer.makeHandler(bounded, { scope })
})

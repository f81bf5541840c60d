import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { IncomingMessage, ServerResponse } from "node:http"
import { Settings } from "../../services/Config.ts"
import { refuse } from "../../services/Errors.ts"
import { Relay } from "../../services/Relay.ts"
import { answerCall } from "./call.ts"
import { makeHandler, type RequestHandler } from "./handler.ts"
import { bearerToken, bodyLimit, pathOf, writeJson } from "./http.ts"

/** The bridge's routes. Closing the scope interrupts the calls that are still under way. */
export const makeRoutes: Effect.Effect<RequestHandler, never, Relay | Settings | Scope.Scope> = Effect.gen(
  function* () {
    const relay = yield* Relay
    const limit = bodyLimit((yield* Settings).maxBodyBytes)
    const scope = yield* Effect.scope

    // Effect's MCP server is large, and many hosts never get such a request.
    const mcpRoute = yield* Effect.cached(
      Effect.promise(() => import("./mcpRoute.ts")).pipe(
        Effect.flatMap(({ makeMcpRoute }) => makeMcpRoute(relay, limit, scope)),
        Effect.uninterruptible,
      ),
    )
    const mcp = Effect.fnUntraced(function* (request: IncomingMessage, response: ServerResponse) {
      yield* relay.identify({ token: bearerToken(request) })
      const handle = yield* mcpRoute
      handle(request, response)
    })

    return yield* makeHandler(limit, (request, response) => {
      const path = pathOf(request)
      if (path === "/relay" && request.method === "POST") return answerCall(relay, limit, request, response)
      if (path === "/mcp") return mcp(request, response)
      if (path === "/healthz" && request.method === "GET")
        return Effect.sync(() => writeJson(response, 200, { ok: true }))
      return Effect.fail(refuse("not_found", "No such route. Use POST /relay, POST /mcp or GET /healthz."))
    })
  },
)

import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { IncomingMessage, ServerResponse } from "node:http"
import { explainSchemaError, strictly } from "../../programs/schemaErrors.ts"
import { Settings } from "../../services/Config.ts"
import { refuse, type RelayError } from "../../services/Errors.ts"
import { Relay } from "../../services/Relay.ts"
import {
  bearerToken,
  bodyLimit,
  declaresTooMuch,
  foreignCaller,
  readJson,
  writeError,
  writeJson,
  written,
} from "./http.ts"

const MAX_CALLS = 4096
/** How long calls that are under way may take to finish when the bridge stops. */
const DRAIN_MS = 100

export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => void

const decodeCall = Schema.decodeUnknownResult(
  Schema.Struct({
    method: Schema.String,
    params: Schema.optionalKey(Schema.Unknown),
    meta: Schema.optionalKey(Schema.Unknown),
  }),
  strictly,
)

/** The bridge's routes. Closing the scope interrupts the calls that are still under way. */
export const makeRoutes: Effect.Effect<RequestHandler, never, Relay | Settings | Scope.Scope> = Effect.gen(
  function* () {
    const relay = yield* Relay
    const limit = bodyLimit((yield* Settings).maxBodyBytes)
    const scope = yield* Effect.scope
    const fork = Effect.runForkWith(yield* Effect.context())
    const calls = new Set<Fiber.Fiber<void>>()
    yield* Effect.addFinalizer(() =>
      Effect.suspend(() => Fiber.awaitAll(calls)).pipe(
        Effect.interruptible,
        Effect.timeoutOption(DRAIN_MS),
        Effect.andThen(Effect.suspend(() => Fiber.interruptAll(calls))),
      ),
    )

    /** The scope closes once the answer is written, so mail that a cut connection never got goes back. */
    const call = Effect.fnUntraced(function* (request: IncomingMessage, response: ServerResponse) {
      const token = bearerToken(request)
      const bearer = yield* relay.identify({ token })
      const decoded = decodeCall(yield* readJson(request, limit))
      if (decoded._tag === "Failure") {
        return yield* refuse(
          "invalid_input",
          `Send {"method": …, "params": {…}}. ${explainSchemaError(decoded.failure)}`,
        )
      }
      const { method, params, meta } = decoded.success
      const result = yield* relay.call(
        meta === undefined ? bearer : yield* relay.identify({ token, meta }),
        method,
        params,
      )
      writeJson(response, 200, { result })
      yield* written(response)
    }, Effect.scoped)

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

    const route = (request: IncomingMessage, response: ServerResponse): Effect.Effect<void, RelayError> => {
      const foreign = foreignCaller(request)
      if (foreign !== undefined) return Effect.fail(foreign)
      if (calls.size >= MAX_CALLS)
        return Effect.fail(refuse("unavailable", `The relay has ${MAX_CALLS} calls open. Try again shortly.`))
      if (declaresTooMuch(request, limit)) return Effect.fail(limit.refusal())
      const path = request.url?.split("?", 1)[0]
      if (path === "/relay" && request.method === "POST") return call(request, response)
      if (path === "/mcp") return mcp(request, response)
      if (path === "/healthz" && request.method === "GET")
        return Effect.sync(() => writeJson(response, 200, { ok: true }))
      return Effect.fail(refuse("not_found", "No such route. Use POST /relay, POST /mcp or GET /healthz."))
    }

    return (request, response) => {
      const fiber = fork(
        Effect.catch(route(request, response), (error) => Effect.sync(() => writeError(response, error))),
      )
      calls.add(fiber)
      fiber.addObserver(() => calls.delete(fiber))
      response.on("close", () => response.writableFinished || fiber.interruptUnsafe())
    }
  },
)

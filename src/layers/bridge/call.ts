import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { IncomingMessage, ServerResponse } from "node:http"
import { explainSchemaError, strictly } from "../../programs/schemaErrors.ts"
import { refuse, type RelayError } from "../../services/Errors.ts"
import type { Caller, Relay } from "../../services/Relay.ts"
import { bearerToken, type BodyLimit, callerDirectory, readJson, writeJson, written } from "./http.ts"

/** The operations, and the rule by which one HTTP route lets callers in. */
export interface Gateway {
  readonly identify: (bearer: {
    readonly token: string
    readonly meta?: unknown
    readonly cwd?: string | undefined
  }) => Effect.Effect<Caller, RelayError>
  readonly call: Relay["Service"]["call"]
}

const decodeCall = Schema.decodeUnknownResult(
  Schema.Struct({
    method: Schema.String,
    params: Schema.optionalKey(Schema.Unknown),
    meta: Schema.optionalKey(Schema.Unknown),
  }),
  strictly,
)

/** The scope closes once the answer is written, so mail that a cut connection never got goes back. */
export const answerCall = Effect.fnUntraced(function* (
  gateway: Gateway,
  limit: BodyLimit,
  request: IncomingMessage,
  response: ServerResponse,
) {
  const token = bearerToken(request)
  const cwd = yield* callerDirectory(request)
  const bearer = yield* gateway.identify({ token, cwd })
  const decoded = decodeCall(yield* readJson(request, limit))
  if (decoded._tag === "Failure") {
    return yield* refuse("invalid_input", `Send {"method": …, "params": {…}}. ${explainSchemaError(decoded.failure)}`)
  }
  const { method, params, meta } = decoded.success
  const result = yield* gateway.call(
    meta === undefined ? bearer : yield* gateway.identify({ token, meta, cwd }),
    method,
    params,
  )
  writeJson(response, 200, { result })
  yield* written(response)
}, Effect.scoped)

import * as Effect from "effect/Effect"
import { join } from "node:path"
import { answerCall, type Gateway } from "../layers/bridge/call.ts"
import { bodyLimit, writeError, writeJson } from "../layers/bridge/http.ts"
import { OPERATOR_TOKEN_FILE } from "../layers/home.ts"
import { messageOf, refuse } from "../services/Errors.ts"
import { OPERATOR } from "../services/Member.ts"
import type { Relay } from "../services/Relay.ts"
import type { DshContext } from "./dsh.ts"
import type { Runtime } from "./runtime.ts"
import { serveRoute } from "./webRoute.ts"

/** Any agent's shell can reach DSH's web server, so reaching it proves nothing. */
const operatorOnly = (relay: Relay["Service"]): Gateway => ({
  call: relay.call,
  identify: ({ token }) =>
    Effect.filterOrFail(
      relay.identify({ token }),
      ({ member }) => member.id === OPERATOR,
      () => refuse("unauthorized", `The dashboard takes only the token in ${OPERATOR_TOKEN_FILE}.`),
    ),
})

/** The route behind the Relay tab: a POST is a call, and a GET says where the token is. */
export const mountDashboard = (ctx: DshContext, runtime: Runtime): void =>
  serveRoute(ctx, "/agent-relay", (request, response, refusal) => {
    if (refusal !== undefined) return writeError(response, refusal)
    const closed = new AbortController()
    response.on("close", () => response.writableFinished || closed.abort())
    runtime
      .withRelay(
        (relay, { home, maxBodyBytes }) =>
          request.method === "POST"
            ? answerCall(operatorOnly(relay), bodyLimit(maxBodyBytes), request, response).pipe(
                Effect.catch((error) => Effect.sync(() => writeError(response, error))),
              )
            : Effect.sync(() => writeJson(response, 200, { tokenFile: join(home, OPERATOR_TOKEN_FILE) })),
        closed.signal,
      )
      .catch((error: unknown) => writeError(response, refuse("unavailable", messageOf(error))))
  })

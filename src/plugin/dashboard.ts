import * as Effect from "effect/Effect"
import type { IncomingMessage, ServerResponse } from "node:http"
import { join } from "node:path"
import { answerCall, type Gateway } from "../layers/bridge/call.ts"
import { bodyLimit, foreignCaller, writeError, writeJson } from "../layers/bridge/http.ts"
import { OPERATOR_TOKEN_FILE } from "../layers/home.ts"
import { messageOf, refuse, type RelayError } from "../services/Errors.ts"
import { OPERATOR } from "../services/Member.ts"
import type { Relay } from "../services/Relay.ts"
import type { DshContext } from "./dsh.ts"
import type { Runtime } from "./runtime.ts"

interface WebServices {
  webServer: {
    register(route: {
      readonly kind: "exact"
      readonly path: string
      handler(request: IncomingMessage, response: ServerResponse): void
    }): () => void
  }
  /** `requestRejection` is DSH 0.2's login check. */
  connection: { requestRejection?(request: IncomingMessage): number | undefined }
}

interface WebContext {
  get<K extends keyof WebServices>(name: K): WebServices[K] | undefined
}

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

const rejectionBy = (web: WebContext, request: IncomingMessage): RelayError | undefined =>
  web.get("connection")?.requestRejection?.(request) === undefined
    ? undefined
    : refuse("forbidden", "DSH refuses this request. Open DSH Web again from the address that it printed.")

/** The route behind the Relay tab: a POST is a call, and a GET says where the token is. */
export const mountDashboard = (ctx: DshContext, runtime: Runtime): void => {
  ctx.inject(["webServer"], (scoped) => {
    const web = scoped as DshContext & WebContext
    const handler = (request: IncomingMessage, response: ServerResponse): void => {
      const refusal = foreignCaller(request) ?? rejectionBy(web, request)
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
    }
    const unregister = web.get("webServer")?.register({ kind: "exact", path: "/agent-relay", handler })
    scoped.effect(() => () => unregister?.())
  })
}

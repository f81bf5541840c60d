import type { IncomingMessage, ServerResponse } from "node:http"
import { foreignCaller } from "../layers/bridge/http.ts"
import { refuse, type RelayError } from "../services/Errors.ts"
import type { DshContext } from "./dsh.ts"

/** `refusal` says why the request must not be served, if it must not. */
type Handler = (request: IncomingMessage, response: ServerResponse, refusal: RelayError | undefined) => void

/** DSH guards no route of a plugin, so this makes the checks that it makes for its own. */
const refusalOf = (ctx: DshContext, request: IncomingMessage): RelayError | undefined =>
  foreignCaller(request) ??
  (ctx.get("connection")?.requestRejection?.(request) === undefined
    ? undefined
    : refuse("forbidden", "DSH refuses this request. Open DSH Web again from the address that it printed."))

/** Serves a path of DSH Web, in a profile that has it. */
export const serveRoute = (ctx: DshContext, path: string, handle: Handler): void => {
  ctx.inject(["webServer"], (web) => {
    const unregister = web.get("webServer")?.register({
      kind: "exact",
      path,
      handler: (request, response) => handle(request, response, refusalOf(web, request)),
    })
    web.effect(() => () => unregister?.())
  })
}

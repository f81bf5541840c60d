import type { IncomingMessage } from "node:http"
import { json } from "node:stream/consumers"
import { writeJson } from "../../../layers/bridge/http.ts"
import { messageOf } from "../../../services/Errors.ts"
import { PACKAGE_NAME } from "../../../services/version.ts"
import type { DshContext } from "../../dsh.ts"
import { readCatalog } from "./catalog.ts"
import { ROUTE } from "../../../ui/settings/contract.ts"
import { serveRoute } from "../../webRoute.ts"
import { type Host, hostOf, required } from "./host.ts"
import { Conflict, loadTypes, saveTypes } from "./store.ts"

const MAX_BODY_BYTES = 1024 * 1024

type Answer = readonly [status: number, body: object]

const answer = async (host: Host, request: IncomingMessage): Promise<Answer> => {
  if (request.method === "GET")
    return [200, request.url?.endsWith("?catalog") ? await readCatalog(host) : loadTypes(host)]
  if (request.method !== "PUT") return [405, { error: "Use GET or PUT." }]
  if (Number(request.headers["content-length"] ?? Infinity) > MAX_BODY_BYTES)
    return [413, { error: `Send at most ${MAX_BODY_BYTES} bytes, with a Content-Length.` }]
  return [200, saveTypes(host, await json(request))]
}

/** The settings page's route. Its presence also tells the client module to add the page. */
export const servePage = (ctx: DshContext): void =>
  serveRoute(ctx, ROUTE, (request, response, refusal) => {
    void (refusal ? Promise.resolve<Answer>([403, { error: refusal.message }]) : answer(hostOf(ctx), request))
      .catch((error: unknown): Answer => [error instanceof Conflict ? 409 : 422, { error: messageOf(error) }])
      .then(([status, body]) => writeJson(response.setHeader("cache-control", "no-store"), status, body))
      .catch(() => response.destroy())
  })

/**
 * DSH serves a client module only while a row has the package's bare name, and Codex mode's row has a subpath.
 * The row added here lives in memory and starts nothing.
 */
export const loadClientModule = (host: Host): void => {
  const loader = required(host, "loader")
  const report = (error: unknown): void => console.error(`codex-mode: the settings page's row: ${messageOf(error)}`)
  host.effect(() => {
    const created = loader.create({ name: PACKAGE_NAME, config: { clientOnly: true } }).catch(report)
    // At shutdown the loader may have removed the row already.
    return () => created.then((id) => (id ? loader.remove(id) : undefined)).catch(() => {})
  })
}

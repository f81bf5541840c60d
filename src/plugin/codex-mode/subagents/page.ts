import type { IncomingMessage, ServerResponse } from "node:http"
import { json } from "node:stream/consumers"
import manifest from "../../../../package.json" with { type: "json" }
import { messageOf } from "../../../services/Errors.ts"
import { readCatalog } from "./catalog.ts"
import { ROUTE } from "../../../ui/settings/contract.ts"
import { type Host, need } from "./host.ts"
import { Conflict, loadTypes, saveTypes } from "./store.ts"

const MAX_BODY_BYTES = 1024 * 1024

type Answer = readonly [status: number, body: object]

/** DSH guards no route of a plugin. These are the checks that it makes before a change to its own settings. */
const isAllowed = (host: Host, request: IncomingMessage): boolean => {
  const { host: authority = "", origin = `http://${authority}` } = request.headers
  const isLocal = ["127.0.0.1", "localhost", "[::1]"].includes(authority.replace(/:\d+$/, ""))
  return isLocal && origin === `http://${authority}` && !host.get("connection")?.requestRejection?.(request)
}

const answer = async (host: Host, request: IncomingMessage): Promise<Answer> => {
  if (!isAllowed(host, request)) return [403, { error: "Open DSH Web at the local address that it printed." }]
  if (request.method === "GET")
    return [200, request.url?.endsWith("?catalog") ? await readCatalog(host) : loadTypes(host)]
  if (request.method !== "PUT") return [405, { error: "Use GET or PUT." }]
  if (Number(request.headers["content-length"] ?? Infinity) > MAX_BODY_BYTES)
    return [413, { error: `Send at most ${MAX_BODY_BYTES} bytes, with a Content-Length.` }]
  return [200, saveTypes(host, await json(request))]
}

/** The settings page's route. Its presence also tells the client module to add the page. */
export const servePage = (host: Host): void => {
  const handler = (request: IncomingMessage, response: ServerResponse): void =>
    void answer(host, request)
      .catch((error: unknown): Answer => [error instanceof Conflict ? 409 : 422, { error: messageOf(error) }])
      .then(([status, body]) => {
        response.writeHead(status, { "content-type": "application/json", "cache-control": "no-store" })
        response.end(JSON.stringify(body))
      })
      .catch(() => response.destroy())
  host.effect(() => need(host, "webServer").register({ kind: "exact", path: ROUTE, handler }))
}

/**
 * DSH serves a client module only while a row has the package's bare name, and Codex mode's row has a subpath.
 * The row added here lives in memory and starts nothing.
 */
export const loadClientModule = (host: Host): void => {
  const loader = need(host, "loader")
  const report = (error: unknown): void => console.error(`codex-mode: the settings page's row: ${messageOf(error)}`)
  host.effect(() => {
    const created = loader.create({ name: manifest.name, config: { clientOnly: true } }).catch(report)
    // At shutdown the loader may have removed the row already.
    return () => created.then((id) => (id ? loader.remove(id) : undefined)).catch(() => {})
  })
}

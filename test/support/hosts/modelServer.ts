// The loopback server behind both scripted models.
import { once } from "node:events"
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http"
import { json } from "node:stream/consumers"
import { listenOnLoopback } from "./wait.ts"

export interface ModelCall<Body> {
  body: Body
  headers: IncomingHttpHeaders
  /** Aborts when the host hangs up. */
  signal: AbortSignal
  /** `performance.now()` when the body had arrived. */
  at: number
}

export type Content = string | { text?: string }[] | null | undefined

export const textOf = (content: Content): string =>
  Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "")

export function fail(response: ServerResponse, status: number, message = "scripted failure"): void {
  if (!response.headersSent) response.writeHead(status, { "content-type": "application/json" })
  response.end(JSON.stringify({ error: { message } }))
}

export async function startModelServer<Body>(
  route: string,
  answer: (call: ModelCall<Body>, response: ServerResponse) => Promise<void>,
  port = 0,
) {
  const server = createServer((request, response) => {
    if (request.method !== "POST" || !request.url?.endsWith(route)) {
      return fail(response, 404, `no script for ${request.method} ${request.url}`)
    }
    const hangUp = new AbortController()
    response.on("close", () => hangUp.abort())
    const call = { headers: request.headers, signal: hangUp.signal }
    json(request)
      .then((body) => answer({ ...call, body: body as Body, at: performance.now() }, response))
      // 400, because the hosts retry 429 and 5xx.
      .catch((error: Error) => fail(response, 400, `script failed: ${error.stack}`))
  })
  const url = `http://127.0.0.1:${await listenOnLoopback(server, port)}`

  async function stop(): Promise<void> {
    if (!server.listening) return
    const closed = once(server.close(), "close")
    server.closeAllConnections()
    await closed
  }

  return { url, stop }
}

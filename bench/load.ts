// The load generator. It uses node:http because fetch costs more per call than the servers under test.
import { randomUUID } from "node:crypto"
import { Agent, request } from "node:http"
import { median } from "./rounds.ts"
import { recipient, sender } from "./servers.ts"

const REPLY_TIMEOUT_MS = 10_000
export const BODY = "x".repeat(1024)

/** Posts JSON over kept-alive connections. `post` gives the reply's text; any status but 200 rejects. */
export function keepAlive(url: string, extraHeaders: Record<string, string> = {}) {
  const agent = new Agent({ keepAlive: true })
  const { hostname, port, pathname: path } = new URL(url)
  const headers = { ...extraHeaders, "content-type": "application/json" }
  const options = { agent, headers, hostname, port, path, method: "POST", timeout: REPLY_TIMEOUT_MS }

  const post = (payload: { method: string; [field: string]: unknown }) =>
    new Promise<string>((resolve, reject) => {
      const outgoing = request(options, (response) => {
        let text = ""
        response.setEncoding("utf8").on("data", (chunk: string) => (text += chunk))
        response.on("error", reject).on("end", () => {
          if (response.statusCode === 200) resolve(text)
          else reject(new Error(`${payload.method} answered ${response.statusCode}: ${text}`))
        })
      })
      outgoing.on("timeout", () => outgoing.destroy(new Error(`${payload.method} was not answered`)))
      outgoing.on("error", reject).end(JSON.stringify(payload))
    })

  return { post, close: () => agent.destroy() }
}

export function connect(url: string, token: string) {
  const { post, close } = keepAlive(url, { authorization: `Bearer ${token}` })
  return { call: (method: string, params: object) => post({ method, params }), close }
}

/** `send` posts a new 1 KiB message to the recipient. */
export function connectSender(url: string) {
  const { call, close } = connect(url, sender.token)
  return { send: () => call("send", { requestId: randomUUID(), to: recipient.id, body: BODY }), close }
}

export function load(url: string, options?: Parameters<typeof closedLoop>[1]) {
  const { send, close } = connectSender(url)
  return closedLoop(send, options).finally(close)
}

/** Each client sends again when its reply arrives, until `durationMs` or `maxSends` is reached. */
export async function closedLoop(
  send: () => Promise<unknown>,
  { clients = 1, durationMs = 1000, maxSends = 20_000 } = {},
) {
  const latencies: number[] = []
  const startedAt = performance.now()
  let remaining = maxSends

  async function client() {
    while (remaining-- > 0 && performance.now() - startedAt < durationMs) {
      const sentAt = performance.now()
      await send()
      latencies.push(performance.now() - sentAt)
    }
  }

  try {
    await Promise.all(Array.from({ length: clients }, client))
  } finally {
    remaining = 0
  }
  const seconds = (performance.now() - startedAt) / 1000
  return { perSecond: latencies.length / seconds, p50Ms: median(latencies) }
}

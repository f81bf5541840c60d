// The load generator. It uses undici's dispatcher, because fetch and node:http's client cost more per call than the relay.
import { randomUUID } from "node:crypto"
import { Pool } from "undici"
import { median } from "./rounds.ts"
import { recipient, sender } from "./servers.ts"

const REPLY_TIMEOUT_MS = 10_000
export const BODY = "x".repeat(1024)

/** Posts JSON over kept-alive connections. `post` gives the reply's text; any status but 200 rejects. */
export function keepAlive(url: string, extraHeaders: Record<string, string> = {}) {
  const { origin, pathname: path } = new URL(url)
  const pool = new Pool(origin, { headersTimeout: REPLY_TIMEOUT_MS })
  const headers = { ...extraHeaders, "content-type": "application/json" }

  const post = (payload: { method: string; [field: string]: unknown }) =>
    new Promise<string>((resolve, reject) => {
      const chunks: Buffer[] = []
      let status = 0
      pool.dispatch(
        { path, headers, method: "POST", body: JSON.stringify(payload) },
        {
          onRequestStart: () => {},
          onResponseStart: (_, statusCode) => void (status = statusCode),
          onResponseData: (_, chunk) => void chunks.push(chunk),
          onResponseError: (_, error) => reject(error),
          onResponseEnd() {
            const text = Buffer.concat(chunks).toString()
            if (status === 200) resolve(text)
            else reject(new Error(`${payload.method} answered ${status}: ${text}`))
          },
        },
      )
    })

  return { post, close: () => void pool.destroy() }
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

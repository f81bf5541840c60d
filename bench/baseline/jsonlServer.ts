// The usual design: node:http, with one JSONL append and one fsync per message.
// Usage: RELAY_TOKEN=… node jsonlServer.ts <new journal file>
import { randomUUID } from "node:crypto"
import { open } from "node:fs/promises"
import { createServer, type IncomingMessage } from "node:http"
import { json } from "node:stream/consumers"
import { listenOnLoopback } from "../../test/support/hosts/wait.ts"

type Send = Record<"requestId" | "to" | "body", string>

const authorization = `Bearer ${process.env.RELAY_TOKEN}`
const journal = await open(process.argv[2]!, "ax", 0o600)
const idByRequest = new Map<string, string>()
let tail: Promise<unknown> = Promise.resolve()

async function write({ requestId, to, body }: Send): Promise<string> {
  const known = idByRequest.get(requestId)
  if (known !== undefined) return known
  const id = randomUUID()
  await journal.appendFile(`${JSON.stringify({ id, requestId, to, body, state: "queued", at: Date.now() })}\n`)
  await journal.sync()
  idByRequest.set(requestId, id)
  return id
}

function append(message: Send): Promise<string> {
  const written = tail.then(() => write(message))
  // The caller receives a failure through `written`; the chain only keeps the order.
  tail = written.catch(() => {})
  return written
}

function isSend(value: unknown): value is { params: Send } {
  const call = value as { method?: unknown; params?: Record<string, unknown> } | undefined
  return call?.method === "send" && ["requestId", "to", "body"].every((key) => typeof call.params?.[key] === "string")
}

async function answer(request: IncomingMessage): Promise<[status: number, reply: object]> {
  if (request.method !== "POST" || request.url !== "/relay") return [404, { error: "not found" }]
  if (request.headers.authorization !== authorization) return [401, { error: "unauthorized" }]
  const call = await json(request).catch(() => undefined)
  if (!isSend(call)) return [400, { error: "bad request" }]
  return [200, { result: { id: await append(call.params), state: "queued" } }]
}

const server = createServer(async (request, response) => {
  const [status, reply] = await answer(request).catch((error: Error) => [500, { error: error.message }] as const)
  const text = JSON.stringify(reply)
  response.writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(text) })
  response.end(text)
})
console.log(`http://127.0.0.1:${await listenOnLoopback(server)}/relay`)

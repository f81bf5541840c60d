// A chat-completions server whose every answer comes from a callback, so real DSH runs turns with no account.
import { randomUUID } from "node:crypto"
import type { ServerResponse } from "node:http"
import { type Content, fail, type ModelCall, startModelServer, textOf } from "./modelServer.ts"

export interface DshModelBody {
  model: string
  messages: { role: string; content?: Content }[]
  tools?: { function: { name: string; description?: string; parameters?: unknown } }[]
}

export interface DshModelRequest {
  sessionId: string
  /**
   * The user texts since the last assistant message. They include prompts that a crash left
   * unanswered and context that DSH appends as the user, so search them for your own.
   */
  input: string[]
  /** The tool results since the last assistant message. */
  toolResults: string[]
  toolNames: string[]
  body: DshModelBody
  signal: AbortSignal
  at: number
}

interface Completion {
  text?: string
  toolCalls?: { name: string; args?: unknown }[]
}

/** `status` fails the request: DSH retries 429 and 5xx, not 400. */
export type DshReply = string | Completion | { status: number; message?: string }

/** A pending promise keeps the session busy. */
export type DshScript = (request: DshModelRequest) => DshReply | Promise<DshReply>

export async function startDshModel(script: DshScript, { port = 0 } = {}) {
  const requests: DshModelRequest[] = []

  async function answer(call: ModelCall<DshModelBody>, response: ServerResponse) {
    const request = describe(call)
    requests.push(request)
    const reply = await script(request)
    if (typeof reply === "string") stream(response, call.body.model, { text: reply })
    else if ("status" in reply) fail(response, reply.status, reply.message)
    else stream(response, call.body.model, reply)
  }

  return { ...(await startModelServer("/chat/completions", answer, port)), requests }
}

function describe({ body, headers, signal, at }: ModelCall<DshModelBody>): DshModelRequest {
  const fresh = body.messages.slice(body.messages.findLastIndex(({ role }) => role === "assistant") + 1)
  const textsFrom = (role: string) =>
    fresh.filter((message) => message.role === role).map((message) => textOf(message.content))
  return {
    sessionId: String(headers["x-deepseek-harness-session-id"] ?? ""),
    input: textsFrom("user"),
    toolResults: textsFrom("tool"),
    toolNames: (body.tools ?? []).map((tool) => tool.function.name),
    body,
    signal,
    at,
  }
}

function stream(response: ServerResponse, model: string, { text, toolCalls = [] }: Completion): void {
  const id = randomUUID()
  const send = (delta: object, finishReason: string | null = null, rest = {}) => {
    const choices = [{ index: 0, delta, finish_reason: finishReason }]
    response.write(`data: ${JSON.stringify({ id, object: "chat.completion.chunk", model, choices, ...rest })}\n\n`)
  }
  response.writeHead(200, { "content-type": "text/event-stream" })
  if (text) send({ role: "assistant", content: text })
  toolCalls.forEach(({ name, args = {} }, index) => {
    const call = { name, arguments: JSON.stringify(args) }
    send({ tool_calls: [{ index, id: `call_${randomUUID()}`, type: "function", function: call }] })
  })
  const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 }
  send({}, toolCalls.length > 0 ? "tool_calls" : "stop", { usage })
  response.end("data: [DONE]\n\n")
}

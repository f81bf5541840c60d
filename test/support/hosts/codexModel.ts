// A Responses API server whose every answer comes from a callback, so real Codex runs turns with no login.
import { randomUUID } from "node:crypto"
import type { ServerResponse } from "node:http"
import { type Content, fail, type ModelCall, startModelServer, textOf } from "./modelServer.ts"

export interface CodexModelBody {
  instructions?: string
  input: { type?: string; role?: string; content?: Content; output?: Content }[]
  tools?: { type: string; name?: string; tools?: { name: string }[] }[]
  client_metadata?: Record<string, string>
}

export interface CodexModelRequest {
  /** The last of `userTexts`. */
  text: string
  userTexts: string[]
  /** Set when the request follows a tool call. Check it first, or a tool-calling script loops. */
  toolOutput: string | undefined
  /** Namespaced tools read `namespace.name`. */
  tools: string[]
  threadId: string
  turnId: string
  body: CodexModelBody
  signal: AbortSignal
  at: number
}

export type CodexStep =
  | string
  | { text: string; phase?: "commentary" | "final_answer" }
  /** `mcp` names an MCP server; without it the tool is built in or dynamic. */
  | { tool: string; mcp?: string; namespace?: string; args?: unknown }
  /** `escalate` makes Codex ask for approval. */
  | { shell: string; escalate?: boolean }
  /** A raw Responses output item. */
  | { item: object }

export type CodexReply = CodexStep | CodexStep[] | { httpStatus: number }

/** A pending promise keeps the turn busy. */
export type CodexScript = (request: CodexModelRequest) => CodexReply | Promise<CodexReply>

export async function startCodexModel(reply: CodexScript) {
  const requests: CodexModelRequest[] = []

  async function answer(call: ModelCall<CodexModelBody>, response: ServerResponse) {
    const request = describe(call)
    requests.push(request)
    const steps = await reply(request)
    if (typeof steps === "object" && "httpStatus" in steps) fail(response, steps.httpStatus)
    else stream(response, [steps].flat())
  }

  const { url, stop } = await startModelServer("/responses", answer)
  return { baseUrl: `${url}/v1`, requests, stop }
}

function describe({ body, signal, at }: ModelCall<CodexModelBody>): CodexModelRequest {
  const metadata = JSON.parse(body.client_metadata?.["x-codex-turn-metadata"] ?? "{}") as Record<string, string>
  const userTexts = body.input.filter((item) => item.role === "user").map((item) => textOf(item.content))
  const last = body.input.findLast((item) => item.role !== "developer")
  return {
    text: userTexts.at(-1) ?? "",
    userTexts,
    toolOutput: last?.type?.endsWith("_call_output") ? textOf(last.output) : undefined,
    tools: (body.tools ?? []).flatMap(
      (tool) => tool.tools?.map((inner) => `${tool.name}.${inner.name}`) ?? [tool.name ?? tool.type],
    ),
    threadId: metadata.thread_id ?? "",
    turnId: metadata.turn_id ?? "",
    body,
    signal,
    at,
  }
}

function toItem(step: CodexStep): object {
  if (typeof step === "string") return toItem({ text: step })
  if ("item" in step) return step.item
  if ("shell" in step) {
    const escalation = step.escalate && { sandbox_permissions: "require_escalated", justification: "scripted" }
    return toItem({ tool: "exec_command", args: { cmd: step.shell, login: false, ...escalation } })
  }
  if ("tool" in step) {
    return {
      type: "function_call",
      call_id: `call_${randomUUID()}`,
      name: step.tool,
      namespace: step.mcp ? `mcp__${step.mcp.replaceAll("-", "_")}` : step.namespace,
      arguments: JSON.stringify(step.args ?? {}),
    }
  }
  const content = [{ type: "output_text", text: step.text }]
  return { type: "message", id: `msg_${randomUUID()}`, role: "assistant", phase: step.phase, content }
}

function stream(response: ServerResponse, steps: CodexStep[]): void {
  const id = `resp_${randomUUID()}`
  const emit = (type: string, fields: object) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`)
  response.writeHead(200, { "content-type": "text/event-stream" })
  emit("response.created", { response: { id } })
  for (const step of steps) emit("response.output_item.done", { item: toItem(step) })
  emit("response.completed", { response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } })
  response.end()
}

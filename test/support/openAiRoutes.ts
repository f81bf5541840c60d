// Both OpenAI routes of Codex mode, each answered on loopback by one script.
import { randomUUID } from "node:crypto"
import { realCodexMode } from "./codexMode.ts"
import { type CodexModelBody, startCodexModel } from "./hosts/codexModel.ts"
import { startDshModel } from "./hosts/dshModel.ts"
import { textOf } from "./hosts/modelServer.ts"
import { type Heard, makeScript, type Script } from "./script.ts"

export const ROUTES = ["responses", "chat"] as const
export type RealRoutes = Awaited<ReturnType<typeof realRoutes>>

/** Where a route has no header for the session, its first prompt tells one conversation from another. */
const heardIn = (first: string, input: string[], toolResult: string | undefined): Heard => ({
  nativeId: first,
  text: input.join("\n"),
  toolResult,
  at: performance.now(),
})

const responsesModelFor = (script: Script) =>
  startCodexModel(async ({ body }) => {
    const { input, tools, prompt_cache_key } = body as CodexModelBody & { prompt_cache_key: string }
    const fresh = input.slice(
      input.findLastIndex(({ role, type }) => role === "assistant" || type?.endsWith("_call")) + 1,
    )
    const result = fresh.find(({ type }) => type?.endsWith("_call_output"))
    const texts = fresh.filter(({ role }) => role === "user").map(({ content }) => textOf(content))
    const move = await script.decide(heardIn(prompt_cache_key, texts, result && textOf(result.output)))
    if ("fail" in move) return { httpStatus: 400 }
    if (!("tool" in move)) return move
    const call = { name: move.tool, call_id: `call_${randomUUID()}` }
    return tools?.some(({ name, type }) => name === move.tool && type === "custom")
      ? { item: { type: "custom_tool_call", id: `ctc_${randomUUID()}`, ...call, ...move.args } }
      : { item: { type: "function_call", id: `fc_${randomUUID()}`, ...call, arguments: JSON.stringify(move.args) } }
  })

const chatModelFor = (script: Script) =>
  startDshModel(async ({ body, input, toolResults }) => {
    const first = textOf(body.messages.find(({ role }) => role === "user")?.content)
    const move = await script.decide(heardIn(first, input, toolResults[0]))
    if ("tool" in move) return { toolCalls: [{ name: move.tool, args: move.args }] }
    return "text" in move ? move.text : { status: 400 }
  })

/** `realCodexMode` with the providers `responses` and `chat`. A scripted `apply_patch` goes out as the route declares it. */
export async function realRoutes(
  options: Parameters<typeof realCodexMode>[0] & { routes?: (baseURL: string) => object } = {},
) {
  const script = options.script ?? makeScript()
  const [responses, chat] = await Promise.all([responsesModelFor(script), chatModelFor(script)])
  const stopModels = () => Promise.all([responses.stop(), chat.stop()])
  const shared = { apiKeyEnv: "SCRIPTED_KEY", models: ["gpt-5.5", "gpt-4.1", "house-model"] }
  const routes = {
    responses: { ...shared, baseURL: responses.baseUrl },
    chat: { ...shared, api: "openai-completions", baseURL: chat.url },
    ...options.routes?.(responses.baseUrl),
  }
  const config = { ...options.config, routes }
  const dsh = await realCodexMode({ ...options, script, config, env: { SCRIPTED_KEY: "scripted" } }).catch((error) =>
    stopModels().then(() => Promise.reject(error)),
  )
  return {
    ...dsh,
    responses,
    chat,
    /** A new session on a route. DSH makes that model its default too. */
    async openOn(provider: string, { agentPreset = "codex", model = "gpt-5.5" } = {}) {
      const session = await dsh.open(provider, { agentPreset })
      await dsh.host().rpc("session.selectModel", { sessionId: session.nativeId, provider, model })
      return session
    },
    close: () => dsh.close().finally(stopModels),
  }
}

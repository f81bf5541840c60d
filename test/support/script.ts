// One scripted model for every host, real or fake. A test directs it through marks in the text that it sends.
import { randomUUID } from "node:crypto"
import { startCodexModel } from "./hosts/codexModel.ts"
import { startDshModel } from "./hosts/dshModel.ts"
import { until } from "./hosts/wait.ts"

export interface Heard {
  nativeId: string
  text: string
  toolResult?: string | undefined
  at: number
}

export type Move =
  | { text: string }
  | { fail: string; status?: number }
  | { tool: string; mcp?: string; namespace?: string; args: object }
  | { shell: string; escalate?: boolean }
  | { item: object }
export type Script = ReturnType<typeof makeScript>

/** The messages in an envelope. */
export function messagesIn(text: string) {
  return [...text.matchAll(/<(relay-message-\w+) (.*)>\n([^]*?)\n<\/\1>/g)].map(([, , attributes = "", body = ""]) => {
    const value = (name: string) => new RegExp(`(?:^| )${name}="([^"]*)"`).exec(attributes)?.[1]
    return { from: value("from"), id: value("id"), kind: value("kind"), replyTo: value("replyTo"), body }
  })
}

export function makeScript(fallback: (heard: Heard) => Move | Promise<Move> = () => ({ text: "Done." })) {
  const requests: Heard[] = []
  const plans = new Map<string, ((heard: Heard) => Move | Promise<Move>)[]>()
  const upNext = new Map<string, string[]>()
  const underWay = new Map<string, string>()

  /** Gives a mark. The first model that reads it takes these steps, one for each request. */
  function plan(...steps: (Move | ((heard: Heard) => Move | Promise<Move>))[]): string {
    const mark = `[${randomUUID()}]`
    plans.set(
      mark,
      steps.map((step) => (typeof step === "function" ? step : () => step)),
    )
    return mark
  }

  async function decide(heard: Heard): Promise<Move> {
    requests.push(heard)
    const unread = [...plans.keys()].find((mark) => heard.text.includes(mark) && plans.get(mark)?.length)
    const mark =
      heard.toolResult === undefined ? (unread ?? upNext.get(heard.nativeId)?.shift()) : underWay.get(heard.nativeId)
    underWay.set(heard.nativeId, mark ?? "")
    return (plans.get(mark ?? "")?.shift() ?? fallback)(heard)
  }

  return {
    requests,
    plan,
    decide,
    /** The steps of a conversation's next turn whose input has no mark, such as a reminder. `heard` is that input. */
    next(nativeId: string, first: Move | ((heard: Heard) => Move | Promise<Move>), ...rest: Parameters<typeof plan>) {
      const heard = Promise.withResolvers<Heard>()
      const step = (input: Heard) => (heard.resolve(input), typeof first === "function" ? first(input) : first)
      upNext.set(nativeId, [...(upNext.get(nativeId) ?? []), plan(step, ...rest)])
      return heard.promise
    },
    /** A turn that lasts until `release`. */
    hold() {
      const started = Promise.withResolvers<void>()
      const released = Promise.withResolvers<Move>()
      const mark = plan(() => (started.resolve(), released.promise))
      return { mark, started: started.promise, release: (move: Move = { text: "Released." }) => released.resolve(move) }
    },
    /** A turn that calls one tool. `result` is what the model gets back. */
    call(tool: string, args: object | ((heard: Heard) => object)) {
      const result = Promise.withResolvers<string>()
      const mark = plan(
        (heard) => ({ tool, args: typeof args === "function" ? args(heard) : args }),
        ({ toolResult = "" }) => (result.resolve(toolResult), { text: "Called." }),
      )
      return { mark, result: result.promise }
    },
    heard: (text: string) =>
      until(`the model to read ${text}`, () => requests.find((heard) => heard.text.includes(text))),
  }
}

/** The JSON in a tool's result, which Codex puts after a heading and may wrap as content blocks. */
export function resultJson(text: string) {
  const value = JSON.parse(text.slice(text.search(/[[{]/)))
  return Array.isArray(value) ? JSON.parse(value[0].text) : value
}

export const dshModelFor = (script: Script) =>
  startDshModel(async ({ sessionId, input, toolResults }) => {
    const move = await script.decide({
      nativeId: String(sessionId),
      text: input.join("\n"),
      toolResult: toolResults[0],
      at: performance.now(),
    })
    if ("fail" in move) return { status: move.status ?? 400, message: move.fail }
    if ("shell" in move) {
      const escalation = move.escalate && { sandbox_permissions: "danger-full-access", justification: "Scripted" }
      return { toolCalls: [{ name: "bash", args: { command: move.shell, description: "Scripted", ...escalation } }] }
    }
    return "tool" in move
      ? { toolCalls: [{ name: move.tool, args: move.args }] }
      : "text" in move
        ? move.text
        : "Unsupported."
  })

export const codexModelFor = (script: Script) =>
  startCodexModel(async ({ threadId, userTexts, toolOutput, at }) => {
    // The relay's reminder points at the message before it.
    const text = userTexts.slice(userTexts.at(-1)?.includes("message above") ? -2 : -1).join("\n")
    const move = await script.decide({ nativeId: String(threadId), text, toolResult: toolOutput, at })
    if ("fail" in move) return { httpStatus: move.status ?? 400 }
    return "tool" in move && move.tool.startsWith("relay_") ? { mcp: "agent-relay", ...move } : move
  })

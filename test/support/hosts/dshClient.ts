// Drives a running DSH through the web API that its browser client uses.
import { randomUUID } from "node:crypto"
import { until } from "./wait.ts"

export interface DshMessage {
  id: string
  content: { type: string; text?: string }[]
  source: { kind: string; rpcId?: string; form?: string; senderSessionId?: string }
}

export interface DshTurnEnd {
  turn: number
  reason: { kind: string; error?: { message: string } }
}

export interface DshEvent {
  seq: number
  type: string
  /** Which of these fields are present depends on `type`. */
  data: Partial<DshMessage & DshTurnEnd & { message: DshMessage }> & Record<string, unknown>
}

export interface DshTurn extends DshTurnEnd {
  text: string
  events: DshEvent[]
}

export interface DshFrame {
  rpcId: string
  type: string
  sessionId?: string
  approvalId?: string
  questions?: { id: string; header?: string; question: string; detail?: string; options?: { label: string }[] }[]
  [field: string]: unknown
}

type Matcher = (message: DshMessage) => boolean
type RpcResult<T> = { ok: true; value: T } | { ok: false; error: { code: string; message: string } }

/** The finished turn that took in the first user message passing `matches`, if there is one. */
function turnOf(events: DshEvent[], matches: Matcher): DshTurn | undefined {
  const start = events.findIndex((event) => event.type === "user/message" && matches(event.data as DshMessage))
  const end = events.findIndex((event, index) => index > start && event.type === "turn/end")
  if (start < 0 || end < 0) return undefined
  const slice = events.slice(start, end + 1)
  const blocks = slice.findLast((event) => event.type === "assistant/message")?.data.message?.content ?? []
  const text = blocks.map((block) => (block.type === "text" ? block.text : "")).join("")
  return { ...(events[end]!.data as DshTurnEnd), text, events: slice }
}

export function webClient(url: string, defaultCwd: string) {
  async function post(path: string, body: object): Promise<unknown> {
    const response = await fetch(`${url}/api/${path}`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    })
    if (!response.ok) throw new Error(`${path}: HTTP ${response.status} ${await response.text()}`)
    return response.json()
  }

  async function rpc<T = unknown>(method: string, payload: object = {}, rpcId: string = randomUUID()): Promise<T> {
    const reply = await post(method, { type: "client-request", rpcId, method, payload })
    const { result } = reply as { result: RpcResult<T> }
    if (result.ok) return result.value
    throw Object.assign(new Error(`${method}: ${result.error.message}`), { code: result.error.code })
  }

  /** The session's whole log, oldest first. Does not load an unloaded session. */
  async function events(sessionId: string): Promise<DshEvent[]> {
    type Page = { events: { event: DshEvent }[]; hasMore: boolean }
    const all: DshEvent[] = []
    for (;;) {
      const page = await rpc<Page>("session.history", { sessionId, beforeSeq: all[0]?.seq })
      all.unshift(...page.events.map((entry) => entry.event))
      if (!page.hasMore) return all
    }
  }

  /** Sends text as the human would. Returns the id found later in the message's `source.rpcId`. */
  async function prompt(sessionId: string, text: string, mode: "queue" | "steer" = "queue"): Promise<string> {
    const rpcId = randomUUID()
    await rpc("session.prompt", { sessionId, mode, content: [{ type: "text", text }] }, rpcId)
    return rpcId
  }

  const waitForTurn = (sessionId: string, matches: Matcher, timeoutMs?: number): Promise<DshTurn> =>
    until(`a turn of ${sessionId} to end`, async () => turnOf(await events(sessionId), matches), timeoutMs)

  async function chat(sessionId: string, text: string, timeoutMs?: number): Promise<DshTurn> {
    const rpcId = await prompt(sessionId, text)
    return waitForTurn(sessionId, (message) => message.source.rpcId === rpcId, timeoutMs)
  }

  async function createSession(options: { cwd?: string; sessionId?: string; agentPreset?: string } = {}) {
    const { cwd = defaultCwd, ...rest } = options
    const { workspace } = await rpc<{ workspace: { workspaceId: string } }>("workspace.create", { path: cwd })
    return (await rpc<{ sessionId: string }>("session.create", { workspaceId: workspace.workspaceId, ...rest }))
      .sessionId
  }

  const respond = (frame: DshFrame, value: object) =>
    post("respond", {
      type: "client-response",
      rpcId: frame.rpcId,
      result: { ok: true, value: { sessionId: frame.sessionId, ...value } },
    })

  return {
    rpc,
    events,
    prompt,
    waitForTurn,
    chat,
    createSession,
    /** Gives `undefined` for a command that nobody has registered. */
    command: (sessionId: string, line: string) =>
      rpc<{ result: { kind: string; text?: string } } | undefined>("commands/execute", {
        args: { agentId: sessionId, line, images: [] },
      }),
    watch: () => watch(url),
    answerQuestion: (frame: DshFrame, answers: { id: string; selected: string[]; custom?: string }[]) =>
      respond(frame, { answer: { answers } }),
    answerApproval: (frame: DshFrame, outcome: "allowed-once" | "rejected") =>
      respond(frame, { approvalId: frame.approvalId, outcome }),
  }
}

/** Collects what a browser would be pushed: events, questions, approvals, queues and jobs. */
async function watch(url: string) {
  const frames: DshFrame[] = []
  const socket = new WebSocket(`${url.replace("http", "ws")}/api/events.mux`)
  socket.onmessage = ({ data }) => {
    const { rpcId, payload } = JSON.parse(data as string) as { rpcId: string; payload: { type: string } }
    frames.push({ rpcId, ...payload })
  }
  await new Promise((onopen, onerror) => Object.assign(socket, { onopen, onerror }))

  let read = 0
  const next = (type: string): Promise<DshFrame> =>
    until(`a ${type} frame`, () => {
      const index = frames.findIndex((frame, at) => at >= read && frame.type === type)
      if (index >= 0) read = index + 1
      return frames[index]
    })
  return { frames, next, close: () => socket.close() }
}

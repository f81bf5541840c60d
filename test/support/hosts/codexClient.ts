// A JSON-RPC client for the Codex app-server, independent of the relay's own.
import { EventEmitter, once } from "node:events"
import { createConnection } from "node:net"
import WebSocket from "ws"
import type { CodexTurn, Incoming, ParamsOf, Reply, RequestId, ResultOf, ServerRequest } from "./codexProtocol.ts"

export interface Endpoint {
  url?: string
  token?: string
  socketPath?: string
}

export interface InitializeOptions {
  name?: string
  capabilities?: object
}

interface PendingCall {
  method: string
  resolve: (result: unknown) => void
  reject: (error: Error) => void
}

export const textInput = (text: string) => [{ type: "text", text }]

/** Server requests are recorded, and stay unanswered unless `onRequest` is set. */
export class Client {
  readonly notifications: Incoming[] = []
  readonly serverRequests: ServerRequest[] = []
  /** Gives the result, or `undefined` to stay silent. */
  onRequest?: (message: ServerRequest) => unknown
  /** Set by `initialize`. */
  serverInfo!: ResultOf<"initialize">
  readonly close: () => void
  /** Resolves with the close code, or the exit status, when the transport ends. */
  readonly closed: Promise<number | string>
  readonly #changed = new EventEmitter().setMaxListeners(0)
  readonly #pending = new Map<RequestId, PendingCall>()
  readonly #write: (frame: string) => void
  #nextId = 0
  #ended = false

  constructor(write: (frame: string) => void, close: () => void) {
    this.#write = write
    this.close = close
    this.closed = new Promise((resolve) => this.#changed.once("end", resolve))
  }

  send(message: object): void {
    this.#write(JSON.stringify(message))
  }

  respond(id: RequestId | undefined, result: unknown): void {
    this.send({ id, result })
  }

  /** Rejects with an Error whose `rpc` is the JSON-RPC error object. */
  async request<Method extends string>(method: Method, params: object = {}, timeoutMs = 30_000) {
    if (this.#ended) throw new Error(`${method}: connection closed`)
    const id = ++this.#nextId
    const { promise, resolve, reject } = Promise.withResolvers<unknown>()
    const timer = setTimeout(() => reject(new Error(`${method}: timed out`)), timeoutMs)
    this.#pending.set(id, { method, resolve, reject })
    try {
      this.send({ id, method, params })
      return (await promise) as ResultOf<Method>
    } finally {
      clearTimeout(timer)
      this.#pending.delete(id)
    }
  }

  /** The first notification or server request, past or future, whose params satisfy `match`. */
  async waitFor<Method extends string>(
    method: Method,
    match: (params: ParamsOf<Method>) => boolean = () => true,
    timeoutMs = 20_000,
  ): Promise<Incoming<Method>> {
    const signal = AbortSignal.timeout(timeoutMs)
    for (;;) {
      const seen = [...this.notifications, ...this.serverRequests] as Incoming<Method>[]
      const found = seen.find((message) => message.method === method && match(message.params))
      if (found) return found
      if (this.#ended) throw new Error(`connection closed while waiting for ${method}`)
      await once(this.#changed, "change", { signal }).catch(() => {
        throw new Error(`timed out waiting for ${method}`)
      })
    }
  }

  async initialize({ name = "codex-rig", capabilities = { experimentalApi: true } }: InitializeOptions = {}) {
    this.serverInfo = await this.request("initialize", { clientInfo: { name, version: "0.0.0" }, capabilities })
    this.send({ method: "initialized" })
    return this
  }

  /** Starts a turn and resolves with the finished turn. Needs a subscription to the thread. */
  async runTurn(threadId: string, text: string, extra: object = {}): Promise<CodexTurn> {
    const { turn } = await this.request("turn/start", { threadId, input: textInput(text), ...extra })
    return (await this.waitFor("turn/completed", (params) => params.turn.id === turn.id)).params.turn
  }

  /** The thread's whole history, oldest first. After a crash it is complete only once the thread is resumed. */
  async turns(threadId: string): Promise<CodexTurn[]> {
    const newestFirst: CodexTurn[] = []
    let cursor: string | null | undefined
    do {
      const page = await this.request("thread/turns/list", { threadId, itemsView: "full", cursor })
      newestFirst.push(...page.data)
      cursor = page.nextCursor
    } while (cursor)
    return newestFirst.reverse()
  }

  receive(frame: string): void {
    const message = JSON.parse(frame) as Incoming | Reply
    if (!("method" in message)) this.#settle(message)
    else if (message.id === undefined) this.notifications.push(message)
    else void this.#answer({ ...message, id: message.id })
    this.#changed.emit("change")
  }

  end(reason: number | string): void {
    this.#ended = true
    for (const call of this.#pending.values()) call.reject(new Error(`${call.method}: connection closed`))
    this.#changed.emit("end", reason)
    this.#changed.emit("change")
  }

  #settle({ id, result, error }: Reply): void {
    const call = this.#pending.get(id)
    if (error) call?.reject(Object.assign(new Error(`${call.method}: ${error.message}`), { rpc: error }))
    else call?.resolve(result)
  }

  async #answer(request: ServerRequest): Promise<void> {
    this.serverRequests.push(request)
    const result = await this.onRequest?.(request)
    if (result !== undefined) this.respond(request.id, result)
  }
}

/** Opens `{ url, token? }` or `{ socketPath }`. The client is not yet initialized. */
export async function dial({ url = "ws://localhost/", token, socketPath }: Endpoint): Promise<Client> {
  const socket = new WebSocket(url, {
    perMessageDeflate: false,
    handshakeTimeout: 5_000,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    ...(socketPath && { createConnection: () => createConnection(socketPath) }),
  })
  const client = new Client(
    (frame) => socket.send(frame),
    () => socket.terminate(),
  )
  socket.on("message", (frame: Buffer) => client.receive(frame.toString()))
  socket.on("close", (code) => client.end(code))
  // "close" always follows.
  socket.on("error", () => {})
  await once(socket, "open")
  return client
}

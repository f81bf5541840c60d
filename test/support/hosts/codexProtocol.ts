// The parts of the app-server protocol that tests read. Other fields are present as `unknown`.

type Open<T> = T & Record<string, unknown>

export type CodexItem = Open<{
  type: string
  id: string
  clientId?: string | null
  text?: string
  content?: { type: string; text?: string }[]
}>

export type CodexTurn = Open<{
  id: string
  status: "inProgress" | "completed" | "failed" | "interrupted"
  items: CodexItem[]
  error?: { message: string } | null
}>

export type CodexThread = Open<{ id: string; name?: string | null; cwd: string; status: { type: string } }>

interface Page<T> {
  data: T[]
  nextCursor?: string | null
}

interface Results {
  initialize: { codexHome: string; userAgent: string }
  "thread/start": { thread: CodexThread }
  "thread/resume": { thread: CodexThread }
  "thread/read": { thread: CodexThread }
  "thread/list": Page<CodexThread>
  "thread/loaded/list": Page<string>
  "thread/turns/list": Page<CodexTurn>
  "thread/queue/add": { queuedSubmission: Open<{ id: string }> }
  "thread/queue/list": Page<Open<{ id: string }>>
  "turn/start": { turn: CodexTurn }
}

interface Params {
  "thread/started": { thread: CodexThread }
  "thread/status/changed": { threadId: string; status: { type: string } }
  "turn/started": { threadId: string; turn: CodexTurn }
  "turn/completed": { threadId: string; turn: CodexTurn }
  "item/started": { threadId: string; turnId: string; item: CodexItem }
  "item/completed": { threadId: string; turnId: string; item: CodexItem }
}

export type ResultOf<Method> = Open<Method extends keyof Results ? Results[Method] : unknown>
export type ParamsOf<Method> = Open<Method extends keyof Params ? Params[Method] : unknown>

export type RequestId = number | string

/** A notification, or with `id` a request from the server. */
export interface Incoming<Method = string> {
  id?: RequestId
  method: Method
  params: ParamsOf<Method>
}

export type ServerRequest = Incoming & { id: RequestId }

export interface Reply {
  id: RequestId
  result?: unknown
  error?: { code: number; message: string; data?: unknown }
}

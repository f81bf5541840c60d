import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { randomUUID } from "node:crypto"
import type { Access } from "../services/Member.ts"
import type { UserMessage } from "./FakeAgent.ts"
import {
  type DshProcess,
  type FakeDshOptions,
  type SessionStore,
  startProcess,
  storeSession,
} from "./fakeDshProcess.ts"

export const userMessage = (text: string): UserMessage => ({
  id: randomUUID(),
  content: [{ text }],
  source: { kind: "user" },
})

/** The user input in a session's log, one list for each turn. */
export const historyOf = (
  events: ReadonlyArray<{ readonly type: string; readonly data: unknown }>,
): Array<Array<string>> => {
  const turns: Array<Array<string>> = []
  for (const { type, data } of events) {
    if (type === "turn/start") turns.push([])
    if (type !== "user/message") continue
    const { source, content } = data as UserMessage
    if (source.kind === "user" || source.kind === "agent-message") turns.at(-1)?.push(content[0]?.text ?? "")
  }
  return turns
}

/** DSH sessions in memory. The relay reaches them through its real host adapter. */
export class FakeDsh extends Context.Service<
  FakeDsh,
  {
    readonly process: DshProcess
    /** Opens a session as the user would, and gives its id. */
    readonly open: (options?: { readonly title?: string; readonly cwd?: string; readonly access?: Access }) => string
    readonly prompt: (sessionId: string, text: string, how?: "steer") => void
    readonly archive: (sessionId: string) => void
    readonly interrupt: (sessionId: string) => void
    readonly history: (sessionId: string) => Array<Array<string>>
  }
>()("agent-relay/testing/FakeDsh") {
  static readonly layer = (options: FakeDshOptions = {}): Layer.Layer<FakeDsh> =>
    Layer.effect(
      FakeDsh,
      Effect.gen(function* () {
        const store: SessionStore = { home: "/fake", sessions: new Map(), archived: [] }
        const process = yield* startProcess(store, options)
        return {
          process,
          open: ({ title, cwd = "/work", access } = {}) => {
            const id = storeSession(store, cwd, title, access)
            const agent = process.load(id)
            if (title !== undefined) agent?.append({ type: "session/title", data: { title } })
            return id
          },
          prompt: (id, text, how) => process.load(id)?.[how ?? "followup"](userMessage(text)),
          archive: process.archive,
          interrupt: (id) => process.agents.get(id)?.cancel(),
          history: (id) => historyOf(process.agents.get(id)?.events ?? []),
        }
      }),
    )
}

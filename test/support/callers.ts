import { readFileSync } from "node:fs"
import { join } from "node:path"
import type { Member, Message, MessageHeader, Method, Params, Result } from "../../src/index.ts"
import type { Status } from "../../src/services/Status.ts"
import { bridge } from "./hosts/serve.ts"
import { until } from "./hosts/wait.ts"

export type Caller = <M extends Method>(method: M, params?: Params<M>) => Promise<Result<M>>
export type Callers = ReturnType<typeof callers>

export const tokenOf = (id: string) => `token-of-${id}-0123456789abcdef`
export const externalMembers = ["alice", "bob", "codex-tui"].map((id) => ({ id, token: tokenOf(id) }))

/** What tests ask of a relay, whichever way they reach it. */
export function callers(as: (member: string) => Caller) {
  const [alice, bob, operator] = [as("alice"), as("bob"), as("operator")]
  const message = async (id: string) => ((await operator("status", { id })) as { message: Message }).message
  const health = async () => (await operator("status", {})) as Status
  return {
    as,
    alice,
    bob,
    operator,
    message,
    health,
    send: async (to: string, body: string, more: Partial<Params<"send">> = {}) =>
      (await alice("send", { to, body, ...more })) as MessageHeader,
    reaches: (id: string, state: string, timeoutMs?: number) =>
      until(`${id} to be ${state}`, () => message(id).then((now) => now.state === state && now), timeoutMs),
    /** Waits until a task is in that state. */
    taskIs: (id: string, state: string, timeoutMs?: number) =>
      until(
        `the task ${id} to be ${state}`,
        async () => (await operator("wait", { ids: [id], timeoutMs: 0 })).tasks.find((task) => task.state === state),
        timeoutMs,
      ),
    /** The task once it has ended, as Alice's wait gives it. */
    outcomeOf: async (id: string, timeoutMs = 30_000) => (await alice("wait", { ids: [id], timeoutMs })).tasks[0],
    member: (query: string, matches: (member: Member) => boolean = () => true) =>
      until(`the member ${query}`, async () => (await operator("members", { query })).members.find(matches)),
    codexIs: (state: string) =>
      until(`Codex to be ${state}`, () => health().then(({ codex }) => codex.state === state && codex)),
    /** Alice's mail about one of her messages. Whatever else she had is dropped. */
    replyTo: (id: string) =>
      until(`a reply to ${id}`, async () =>
        (await alice("inbox", { waitMs: 1000 })).messages.find(({ replyTo }) => replyTo === id),
      ),
  }
}

/** Callers of whichever host has the bridge of this home, also after a restart. */
export function homeCallers(home: string): Callers & { listening: () => Promise<string> } {
  const read = (file: string) => readFileSync(join(home, file), "utf8").trim()
  const url = (): string => JSON.parse(read("status.json")).bridgeUrl
  const as = (member: string) =>
    (async (method, params) =>
      bridge(url(), member === "operator" ? read("operator.token") : tokenOf(member))(method, params)) as Caller
  const listening = () =>
    until("the bridge to listen", () => as("operator")("status").then(url, () => undefined), 30_000, 5)
  return { ...callers(as), listening }
}

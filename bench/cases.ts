// A call of every operation, with what has to be in the journal for it.
import { randomUUID } from "node:crypto"
import type { Method } from "../src/index.ts"
import { defaults } from "../src/services/Config.ts"
import type { Params } from "./interfaces.ts"
import { type Language, text, word } from "./journals.ts"
import { recipient } from "./servers.ts"

type Call = (method: string, params: object) => Promise<{ id: string }>

export interface Stage {
  /** The member that will make the call. */
  member: string
  dir: string
  peer: Call
  operator: Call
  /** Makes the call through the interface that is being timed, and gives the id of the newest message. */
  sent: (params: Params) => Promise<string>
  /** Writes what only a crash or a real turn would leave. */
  forge: (sql: string, ...values: string[]) => void
}

export type Case = [name: string, method: Method, params: (stage: Stage) => Params | Promise<Params>]

const to = recipient.id
const fresh = () => `n${randomUUID().slice(0, 13)}`
const note = ({ peer, member }: Stage) => peer("send", { to: member, body: text("English", 1024), mode: "quiet" })

const sending = (language: Language, bytes: number, label: string): Case => [
  `send, ${label}, ${language}`,
  "send",
  () => ({ to, body: text(language, bytes) }),
]

async function guest({ operator }: Stage): Promise<Params> {
  const id = fresh()
  await operator("addMember", { id, token: randomUUID() })
  return { member: id }
}

async function answeredTask({ sent, peer, member }: Stage): Promise<Params> {
  const id = await sent({ to, body: text("English", 100), kind: "task" })
  await peer("send", { to: member, replyTo: id, body: text("English", 1024) })
  return { ids: [id] }
}

async function uncertain(stage: Stage): Promise<Params> {
  const { id } = await note(stage)
  stage.forge("UPDATE messages SET state = 'uncertain' WHERE id = ?", id)
  return { ids: [id], state: "accepted" }
}

function approval({ forge }: Stage): Params {
  const id = fresh()
  forge(
    `INSERT INTO approvals (id, team, kind, state, member, sender, host, created_at, answers, questions, detail)
    VALUES (?, 1, 'command', 'pending', 1, 2, 'bench', 0, 'null', '[]', '"ls"')`,
    id,
  )
  return { id, decision: "allow" }
}

export const usual: Case[] = [
  sending("English", 20, "20 B"),
  sending("Chinese", 1024, "1 KiB"),
  ["ask, no wait", "ask", () => ({ to, body: text("English", 1024), timeoutMs: 0 })],
  ["cancel", "cancel", async ({ sent }) => ({ id: await sent({ to, body: text("English", 100), kind: "task" }) })],
  ["wait, for an answer of 1 KiB that is there", "wait", answeredTask],
  ["tasks", "tasks", () => ({})],
  ["inbox, 1 KiB", "inbox", (stage) => note(stage).then(() => ({ limit: 1 }))],
  ["discard", "discard", (stage) => note(stage).then(({ id }) => ({ ids: [id] }))],
  ["history", "history", () => ({})],
  ["search, English", "history", () => ({ query: word("English") })],
  ["search, Chinese", "history", () => ({ query: word("Chinese") })],
  ...(["members", "threads", "status", "drain", "peerList"] as const).map((method): Case => [
    method,
    method,
    () => ({}),
  ]),
  ["peerSend", "peerSend", () => ({ to, message: text("English", 1024) })],
  ["resolve", "resolve", uncertain],
  ["decide", "decide", approval],
  ["approvals", "approvals", () => ({})],
  ["pause", "pause", () => ({ member: to })],
  ["resume", "resume", () => ({ member: to })],
  ["policy", "policy", () => ({ member: to, policy: "accept" })],
  ["alias", "alias", () => ({ member: to, alias: fresh() })],
]

/** These come last and are fewer, or they would change what the other cases read. */
export const heavy: Case[] = [
  ["addMember", "addMember", () => ({ id: fresh(), token: randomUUID() })],
  ["revoke", "revoke", guest],
  ["create, in DSH", "create", ({ dir }) => ({ harness: "dsh", cwd: dir })],
  sending("English", defaults.maxBodyBytes, "256 KiB"),
  sending("Chinese", defaults.maxBodyBytes, "256 KiB"),
]

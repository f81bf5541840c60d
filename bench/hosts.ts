// The real DSH and the real Codex behind one interface, each with a relay and a scripted model.
import { randomUUID } from "node:crypto"
import type { Caller } from "../test/support/callers.ts"
import type { DshMessage } from "../test/support/hosts/dshClient.ts"
import { realCodex } from "../test/support/realCodex.ts"
import { realDsh } from "../test/support/realDsh.ts"
import type { Script } from "../test/support/script.ts"
import { keepAlive } from "./load.ts"

export interface Host {
  name: string
  bridgeUrl: string
  relayPid: number
  operator: Caller
  script: Script
  /** Gives the native id of a new conversation that the relay knows. */
  open: (title: string) => Promise<string>
  /** The host's own prompt call. */
  prompt: (nativeId: string, text: string) => Promise<unknown>
  /** Waits for the end of the turn in which the model has read `mark`. */
  turnEnded: (nativeId: string, mark: string) => Promise<unknown>
}

export async function withDsh<T>(use: (host: Host) => Promise<T>): Promise<T> {
  const dsh = await realDsh()
  // The same HTTP client as the relay's side, because the cost of fetch would count against the baseline.
  const prompts = keepAlive(`${dsh.host().url}/api/session.prompt`)
  try {
    return await use({
      name: "DSH",
      bridgeUrl: await dsh.listening(),
      relayPid: dsh.host().pid,
      operator: dsh.operator,
      script: dsh.script,
      async open(title) {
        const { nativeId } = await dsh.open(title)
        await dsh.member(nativeId)
        return nativeId
      },
      async prompt(sessionId, text) {
        const payload = { sessionId, mode: "queue", content: [{ type: "text", text }] }
        const call = { type: "client-request", rpcId: randomUUID(), method: "session.prompt", payload }
        const reply = await prompts.post(call)
        const { result } = JSON.parse(reply) as { result: { ok: boolean } }
        if (!result.ok) throw new Error(`session.prompt was refused: ${reply}`)
      },
      turnEnded(sessionId, mark) {
        const hasMark = ({ content }: DshMessage) => content.some(({ text }) => text?.includes(mark))
        return dsh.host().waitForTurn(sessionId, hasMark)
      },
    })
  } finally {
    prompts.close()
    await dsh.close()
  }
}

export async function withCodex<T>(use: (host: Host) => Promise<T>): Promise<T> {
  // Over HTTP the threads get the relay's tools without a companion process each.
  const codex = await realCodex({ usersEntry: "http" })
  try {
    await codex.startServer({ transport: "unix" })
    const relay = await codex.startRelay()
    await codex.codexIs("connected")
    return await use({
      name: "Codex",
      bridgeUrl: relay.url,
      relayPid: relay.pid,
      operator: codex.operator,
      script: codex.script,
      // Starting a thread subscribes the client that later prompts it.
      async open(title) {
        const { nativeId } = await codex.open(title)
        await codex.toolsReady(nativeId)
        await codex.member(nativeId)
        return nativeId
      },
      prompt: (threadId, text) => codex.conversation(threadId).prompt(text),
      turnEnded(_threadId, mark) {
        const turnId = codex.model.requests.findLast(({ text }) => text.includes(mark))?.turnId
        return codex.user().waitFor("turn/completed", ({ turn }) => turn.id === turnId)
      },
    })
  } finally {
    await codex.close()
  }
}

import { setTimeout as sleep } from "node:timers/promises"
import type { Message, MessageHeader } from "../../src/index.ts"
import type { Sent } from "../simulation/judge.ts"
import type { Callers } from "../support/callers.ts"
import { until } from "../support/hosts/wait.ts"
import type { Random } from "../support/random.ts"

const MAX_MESSAGES_EACH = 20_000
const CALL_PATIENCE_MS = 120_000

/** Repeats a call, which carries its requestId, until some host answers. A refusal other than 503 is a fault. */
export const persistently = <A>(call: () => Promise<A>): Promise<A> =>
  until(
    "the bridge to answer",
    () => call().catch((error) => ((error.status ?? 503) === 503 ? undefined : Promise.reject(error))),
    CALL_PATIENCE_MS,
  )

/** Every message has an answer of its own, so that no task's can pass for another's. */
export const answerTo = (body: string) => `Done with ${body}.`

/** Steady mail from alice to each recipient, while alice and bob keep reading their inboxes. */
export function startTraffic(relay: Callers, recipients: string[], random: Random, label = "run") {
  const sent: Sent[] = []
  const pulled = { alice: [] as Message[], bob: [] as Message[] }
  /** The body of each task, and the answer if its ask returned one. */
  const tasks = new Map<string, { body: string; answer?: string }>()
  const asks: Promise<unknown>[] = []
  let sending = true
  let reading = true

  const senders = recipients.map(async (to) => {
    for (let count = 0; sending && count < MAX_MESSAGES_EACH; count++) {
      const mode = random.chance(0.15) ? "steer" : "followup"
      const kind = to !== "bob" && random.chance(0.15) ? "task" : "message"
      const body = `${label} ${to} ${count}`
      if (kind === "task" && random.chance(0.5)) {
        const asking = persistently(() => relay.alice("ask", { to, body, timeoutMs: 1500, requestId: body }))
        asks.push(
          asking.then(({ id, outcome, alreadyRead, answer }) => {
            sent.push({ id, to, mode: "ask", kind, answeredInCall: outcome !== "pending" && !alreadyRead })
            tasks.set(id, { body, answer })
          }),
        )
        continue
      }
      const { id } = (await persistently(() =>
        relay.alice("send", { to, body, mode, kind, requestId: body }),
      )) as MessageHeader
      sent.push({ id, to, mode, kind })
      if (kind === "task") tasks.set(id, { body })
      await sleep(100 + random.below(500))
    }
  })
  const readers = (["alice", "bob"] as const).map(async (member) => {
    for (let count = 0, last = false; ; count++, last = !reading) {
      const { messages } = await persistently(() =>
        relay[member]("inbox", { waitMs: 500, limit: 1000, requestId: `${label} pull ${count}` }),
      )
      pulled[member].push(...messages)
      if (last && messages.length === 0) return
    }
  })

  return {
    sent,
    tasks,
    pulled,
    stopSending: () => ((sending = false), Promise.all(senders).then(() => Promise.all(asks))),
    stopReading: () => ((reading = false), Promise.all(readers)),
  }
}

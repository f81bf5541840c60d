import { randomUUID } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import type { Row } from "../figure.ts"
import { connect, connectSender, load } from "../load.ts"
import { interleave, median, medians, timed } from "../rounds.ts"
import { recipient, withServers } from "../servers.ts"

const SENDS_PER_ROUND = 200
// Lets an inbox call reach the relay and wait. The baseline pauses too, since an idle process is slower to answer.
const PAUSE_MS = 3

export const acknowledgement: Row = () =>
  withServers(async (urls) => {
    const rounds = await interleave((side) => load(urls[side], { maxSends: 1000 }), { warmUps: 3 })
    const p50s = medians(rounds, (round) => round.p50Ms)
    return [{ name: "Acknowledgement, one client, p50", unit: "ms", ...p50s, target: { atMost: 1 } }]
  })

export const waitingInbox: Row = () =>
  withServers(async (urls) => {
    const senders = { relay: connectSender(urls.relay), baseline: connectSender(urls.baseline) }
    const reader = connect(urls.relay, recipient.token)

    const timeOne = {
      relay: () => sendToInboxMs(senders.relay, reader),
      baseline: async () => (await timeAfterPause(senders.baseline.send)).tookMs,
    }
    try {
      const rounds = await interleave((side) => repeat(timeOne[side]))
      const name = "Send to a waiting inbox, p50 (baseline: its acknowledgement)"
      return [{ name, unit: "ms", ...medians(rounds, median), target: { atMost: 2 } }]
    } finally {
      for (const connection of [senders.relay, senders.baseline, reader]) connection.close()
    }
  })

export async function repeat(timeOne: () => Promise<number>): Promise<number[]> {
  const latencies: number[] = []
  while (latencies.length < SENDS_PER_ROUND) latencies.push(await timeOne())
  return latencies
}

export async function sendToInboxMs(writer: ReturnType<typeof connectSender>, reader: ReturnType<typeof connect>) {
  const reading = reader.call("inbox", { waitMs: 5000, requestId: randomUUID() })
  const [inbox, sent] = await Promise.all([
    reading.then((reply) => ({ reply, at: performance.now() })),
    timeAfterPause(writer.send),
  ])
  checkDelivered(sent.result, inbox.reply)
  return inbox.at - sent.startedAt
}

export async function timeAfterPause<T>(send: () => Promise<T>) {
  await sleep(PAUSE_MS)
  return timed(send)
}

function checkDelivered(sendReply: string, inboxReply: string): void {
  const { id } = (JSON.parse(sendReply) as { result: { id: string } }).result
  const { messages } = (JSON.parse(inboxReply) as { result: { messages: { id: string }[] } }).result
  if (messages.length !== 1 || messages[0]?.id !== id) {
    throw new Error(`the inbox gave [${messages.map((message) => message.id).join(", ")}] instead of ${id}`)
  }
}

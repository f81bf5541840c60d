import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import type { Mail } from "../services/Mailboxes.ts"

export const sentMessages = Metric.counter("agent_relay_sent_total", {
  description: "Messages acknowledged",
  incremental: true,
})

export const pulledMessages = Metric.counter("agent_relay_pulled_total", {
  description: "Messages that inbox calls returned",
  incremental: true,
})

const pushLatency = Metric.histogram("agent_relay_push_ms", {
  description: "Milliseconds from a send to its receipt in a conversation",
  boundaries: Metric.exponentialBoundaries({ start: 1, factor: 4, count: 12 }),
})

export const recordPush = (mail: Mail): Effect.Effect<void> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) =>
    Effect.forEach(mail, ({ createdAt }) => Metric.update(pushLatency, now - createdAt), { discard: true }),
  )

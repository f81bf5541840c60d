import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Redacted from "effect/Redacted"
import { randomUUID } from "node:crypto"
import { startPostgres } from "../../test/support/hosts/postgres.ts"
import { type Serve, startServe } from "../../test/support/hosts/serve.ts"
import type { Figure, Row } from "../figure.ts"
import { BODY, closedLoop, connect, connectSender, load } from "../load.ts"
import { interleave, median, medians } from "../rounds.ts"
import { recipient, relayConfig } from "../servers.ts"
import { repeat, sendToInboxMs, timeAfterPause } from "./latency.ts"

const CLIENTS = 64
const HOST_COUNTS = [1, 4, 16]
/** With the hosts' own, this stays under PostgreSQL's default of 100. */
const BARE_CONNECTIONS = 16

/** Every host is `agent-relay serve` with a home of its own. The baseline inserts one row in each transaction. */
export const machines: Row = async () => {
  const server = await startPostgres()
  const bare = ManagedRuntime.make(PgClient.layer({ url: Redacted.make(server.url), maxConnections: BARE_CONNECTIONS }))
  const hosts: Serve[] = []
  const growTo = async (count: number) => {
    const config = { ...relayConfig, journalUrl: server.url }
    while (hosts.length < count) hosts.push(await startServe(config))
  }
  try {
    const sql = await bare.runPromise(PgClient.PgClient)
    const run = <A, E>(statement: Effect.Effect<A, E>) => Effect.runPromise(Effect.withTracerEnabled(statement, false))
    await run(sql`CREATE TABLE bare (seq BIGSERIAL PRIMARY KEY, id TEXT UNIQUE, body TEXT)`)
    const insert = () => run(sql`INSERT INTO bare (id, body) VALUES (${randomUUID()}, ${BODY})`)

    await growTo(2)
    const figures = [await crossing(hosts[0]!.url, hosts[1]!.url, insert)]
    await hosts.pop()?.stop()
    for (const count of HOST_COUNTS) {
      await growTo(count)
      const sides = {
        relay: async () => {
          const loads = await Promise.all(hosts.map(({ url }) => load(url, { clients: CLIENTS / count })))
          return loads.reduce((sum, { perSecond }) => sum + perSecond, 0)
        },
        baseline: async () => (await closedLoop(insert, { clients: CLIENTS })).perSecond,
      }
      const rates = medians(await interleave((side) => sides[side](), { warmUps: 12 }), (rate) => rate)
      const name = `PostgreSQL sends, ${CLIENTS} clients over ${count} ${count === 1 ? "host" : "hosts"} (baseline: bare inserts)`
      figures.push({ name, unit: "/s", ...rates, target: { atLeast: 0.5 } })
    }
    return figures
  } finally {
    for (const host of hosts) await host.stop().then(host.remove)
    await bare.dispose()
    await server.close()
  }
}

async function crossing(from: string, to: string, insert: () => Promise<unknown>): Promise<Figure> {
  const [writer, reader] = [connectSender(from), connect(to, recipient.token)]
  const timeOne = {
    relay: () => sendToInboxMs(writer, reader),
    baseline: async () => (await timeAfterPause(insert)).tookMs,
  }
  try {
    const name = "PostgreSQL send to an inbox on another host, p50 (baseline: one bare insert)"
    return { name, unit: "ms", ...medians(await interleave((side) => repeat(timeOne[side])), median) }
  } finally {
    for (const connection of [writer, reader]) connection.close()
  }
}

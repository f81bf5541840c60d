import { randomUUID } from "node:crypto"
import { join } from "node:path"
import { type Serve, startServe } from "../../test/support/hosts/serve.ts"
import type { Figure, Pair, Row } from "../figure.ts"
import { fillJournal, LARGE, NEW, word } from "../journals.ts"
import { BODY, connect } from "../load.ts"
import { interleave, medians, p50Ms, timed } from "../rounds.ts"
import { withScratchDir } from "../scratch.ts"
import { recipient, relayConfig, sender } from "../servers.ts"

const CALLS = 100
const OPEN_TASKS = 20

/** A journal of a million messages and a thousand members, beside one with no mail and just a page of members. */
export const history: Row = () =>
  withScratchDir(async (dir) => {
    const homes = { relay: join(dir, "large"), baseline: join(dir, "empty") }
    await fillJournal(homes.relay, LARGE)
    await fillJournal(homes.baseline, NEW)
    const start = (side: keyof Pair<string>) => startServe({ ...relayConfig, home: homes[side] })
    const stop = (relay: Serve) => relay.stop().then(relay.remove)
    const figure = (name: string, times: Pair<number[]>, atMost = 1.25): Figure => ({
      name: `A million messages: ${name}`,
      unit: "ms",
      ...medians(times, (ms) => ms),
      target: { atMost },
    })

    const starts = await interleave(async (side) => {
      const { result, tookMs } = await timed(() => start(side))
      await stop(result)
      return tookMs
    })
    const figures = [figure("start", starts)]

    const relays = { relay: await start("relay"), baseline: await start("baseline") }
    const clientsOf = ({ url }: Serve) => ({
      writer: connect(url, sender.token),
      reader: connect(url, recipient.token),
    })
    const clients = { relay: clientsOf(relays.relay), baseline: clientsOf(relays.baseline) }
    type Clients = typeof clients.relay
    const calls = {
      send: ({ writer }: Clients) => writer.call("send", { requestId: randomUUID(), to: recipient.id, body: BODY }),
      inbox: ({ reader }: Clients) => reader.call("inbox", { requestId: randomUUID(), limit: 1 }),
      members: ({ writer }: Clients) => writer.call("members", { limit: 50 }),
      status: ({ writer }: Clients) => writer.call("status", {}),
      tasks: ({ writer }: Clients) => writer.call("tasks", { state: "all", limit: OPEN_TASKS }),
    }
    try {
      for (const { writer } of Object.values(clients))
        for (let count = 0; count < OPEN_TASKS; count++)
          await writer.call("send", { to: "operator", body: BODY, kind: "task" })
      for (const [name, call] of Object.entries(calls))
        figures.push(figure(name, await interleave((side) => p50Ms(() => call(clients[side]), CALLS))))
      for (const language of ["English", "Chinese"] as const) {
        const search = () => clients.relay.writer.call("history", { query: `${word(language)} ${word(language)}` })
        const sides = { relay: search, baseline: () => calls.send(clients.baseline) }
        const times = await interleave((side) => p50Ms(sides[side], CALLS))
        figures.push(figure(`search, ${language} (baseline: one acknowledgement)`, times, 20))
      }
      return figures
    } finally {
      for (const { writer, reader } of Object.values(clients)) for (const client of [writer, reader]) client.close()
      await Promise.all(Object.values(relays).map(stop))
    }
  })

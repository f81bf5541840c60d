// Times the operations through each interface. Usage: node bench/matrix.ts [new] [usual] [large]
import { join } from "node:path"
import type { Method } from "../src/index.ts"
import { defaults } from "../src/services/Config.ts"
import { bridge, startServe } from "../test/support/hosts/serve.ts"
import { type Interface, interfaces, type Params } from "./interfaces.ts"
import { fillJournal, type Language, LARGE, NEW, type Size, text, USUAL, word } from "./journals.ts"
import { amount, machine, table } from "./report.ts"
import { median } from "./rounds.ts"
import { withScratchDir } from "./scratch.ts"
import { recipient, relayConfig } from "./servers.ts"

type Peer = (method: string, params: object) => Promise<{ id: string }>
/** `peer` is another member, who sets up what the call needs. */
type Case = [name: string, method: Method, params: (member: string, peer: Peer) => Params | Promise<Params>]

const to = recipient.id
const sending = (language: Language, bytes: number, label: string): Case => [
  `send, ${label}, ${language}`,
  "send",
  () => ({ to, body: text(language, bytes) }),
]
const quietNote = (member: string, peer: Peer) =>
  peer("send", { to: member, body: text("English", 1024), mode: "quiet" })

const usual: Case[] = [
  ["members", "members", () => ({})],
  ["threads", "threads", () => ({})],
  ["status", "status", () => ({})],
  ["history", "history", () => ({})],
  ["search, English", "history", () => ({ query: word("English") })],
  ["search, Chinese", "history", () => ({ query: word("Chinese") })],
  ["inbox, 1 KiB", "inbox", (member, peer) => quietNote(member, peer).then(() => ({ limit: 1 }))],
  ["discard", "discard", (member, peer) => quietNote(member, peer).then(({ id }) => ({ ids: [id] }))],
  ["ask, no wait", "ask", () => ({ to, body: text("English", 1024), timeoutMs: 0 })],
  sending("English", 20, "20 B"),
  sending("Chinese", 1024, "1 KiB"),
]
/** These are a second pass, or they would fill the pages of history that later interfaces read. */
const largest: Case[] = [
  sending("English", defaults.maxBodyBytes, "256 KiB"),
  sending("Chinese", defaults.maxBodyBytes, "256 KiB"),
]

async function column({ member, calls, timeMs }: Interface, peer: Peer, cases: Case[]): Promise<string[]> {
  const cells: string[] = []
  for (const [, method, params] of cases) {
    const times: number[] = []
    for (let call = 0; call < (cases === largest ? Math.min(calls, 5) : calls); call++) {
      const tookMs = await timeMs(method, await params(member, peer))
      if (tookMs === undefined) break
      times.push(tookMs)
    }
    cells.push(times.length === 0 ? "-" : amount.format(median(times)))
  }
  return cells
}

const measure = (size: Size) =>
  withScratchDir(async (dir) => {
    const home = join(dir, "relay")
    await fillJournal(home, size)
    const relay = await startServe({ ...relayConfig, home })
    const columns = Object.keys(interfaces).map((): string[] => [])
    try {
      for (const cases of [usual, largest])
        for (const [index, [name, open]] of Object.entries(interfaces).entries()) {
          console.error(`Measuring ${name}, ${size.name}`)
          const opened = await open({ dir, home, url: relay.url })
          columns[index]!.push(
            ...(await column(opened, bridge(relay.url, recipient.token), cases).finally(opened.close)),
          )
        }
    } finally {
      await relay.stop().then(relay.remove)
    }
    const title = `p50 ms, ${size.messages.toLocaleString("en-US")} messages`
    return table(
      [title, ...Object.keys(interfaces)],
      [...usual, ...largest].map(([name], row) => [name, ...columns.map((cells) => cells[row]!)]),
    )
  })

const asked = process.argv.slice(2)
const sizes = [NEW, USUAL, LARGE].filter(({ name }) => asked.length === 0 || asked.includes(name))
if (sizes.length < asked.length) throw new Error("The sizes are new, usual and large.")
for (const size of sizes) console.log(`${await measure(size)}\n`)
console.log(machine())

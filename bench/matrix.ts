// Times every operation through each interface, on a journal of one size.
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { bridge, startServe } from "../test/support/hosts/serve.ts"
import { realDsh } from "../test/support/realDsh.ts"
import { type Case, heavy, type Stage, usual } from "./cases.ts"
import { config, type Interface, interfaces } from "./interfaces.ts"
import { fillJournal, type Size } from "./journals.ts"
import { amount, table } from "./report.ts"
import { median } from "./rounds.ts"
import { withScratchDir } from "./scratch.ts"
import { recipient } from "./servers.ts"

const HEAVY_CALLS = 5

async function column({ calls, offers, timeMs }: Interface, stage: Stage, cases: Case[]): Promise<string[]> {
  const cells: string[] = []
  for (const [, method, params] of cases) {
    const count = cases === heavy ? Math.min(calls, HEAVY_CALLS) : calls
    const times: number[] = []
    while (offers(method) && times.length < count) times.push(await timeMs(method, await params(stage)))
    cells.push(times.length === 0 ? "-" : amount.format(median(times)))
  }
  return cells
}

export const matrix = (size: Size): Promise<string> =>
  withScratchDir(async (dir) => {
    const home = join(dir, "relay")
    await fillJournal(home, size)
    const relay = await startServe({ ...config, home })
    const journal = new DatabaseSync(join(home, "journal.sqlite"), { timeout: 5000 })
    const stageFor = ({ member, timeMs }: Interface): Stage => ({
      member,
      dir,
      peer: bridge(relay.url, recipient.token),
      operator: bridge(relay.url, relay.operatorToken),
      forge: (sql, ...values) => void journal.prepare(sql).run(...values),
      sent: (params) =>
        timeMs("send", params).then(() =>
          String(journal.prepare("SELECT id FROM messages ORDER BY seq DESC").get()?.id),
        ),
    })

    const columns = Object.keys(interfaces).map((): string[] => [])
    async function pass(cases: Case[]) {
      for (const [index, [name, open]] of Object.entries(interfaces).entries()) {
        console.error(`Measuring ${name}, ${size.name}`)
        const opened = await open({ dir, home, url: relay.url, operatorToken: relay.operatorToken })
        columns[index]!.push(...(await column(opened, stageFor(opened), cases).finally(opened.close)))
      }
    }
    try {
      await pass(usual)
      const creator = await realDsh({ ...config, home })
      await pass(heavy).finally(creator.close)
    } finally {
      journal.close()
      await relay.stop().then(relay.remove)
    }
    return table(
      [`p50 ms, ${size.messages.toLocaleString("en-US")} messages`, ...Object.keys(interfaces)],
      [...usual, ...heavy].map(([name], row) => [name, ...columns.map((cells) => cells[row]!)]),
    )
  })

import { randomUUID } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import { tokenOf } from "../../test/support/callers.ts"
import type { Row } from "../figure.ts"
import { withCodex } from "../hosts.ts"
import { closedLoop, connect } from "../load.ts"
import { quantile, timed } from "../rounds.ts"

const BACKLOG = 10_000
const PATIENCE_MS = 120_000

/** Two other members exchange mail, in quiet and then while one thread drains its backlog and another hangs. */
export const backlog: Row = () =>
  withCodex(async ({ open, script, bridgeUrl, operator }) => {
    const [alice, bob] = [connect(bridgeUrl, tokenOf("alice")), connect(bridgeUrl, tokenOf("bob"))]
    const send = (to: string, body: string) => alice.call("send", { requestId: randomUUID(), to, body })
    async function exchanges(count: number): Promise<number[]> {
      const times: number[] = []
      while (times.length < count) {
        await sleep(2)
        times.push((await timed(() => send("bob", "Hello").then(() => bob.call("inbox", {})))).tookMs)
      }
      return times
    }
    const hang = script.hold()
    try {
      const [draining, hung] = [await open("Draining"), await open("Hung")]
      await operator("pause", { member: draining })
      await closedLoop(() => send(draining, "A line of the backlog"), {
        clients: 32,
        maxSends: BACKLOG,
        durationMs: PATIENCE_MS,
      })
      // The search index catches up in the first quiet.
      await sleep(5000)
      await exchanges(300)
      const quiet = await exchanges(1500)

      await send(hung, hang.mark)
      await hang.started
      await send(hung, "This one waits")
      await operator("resume", { member: draining })
      const queued = async () => ((await operator("status")) as { counts: { queued: number } }).counts.queued
      const busy: number[] = []
      for (const deadline = performance.now() + PATIENCE_MS; (await queued()) > 1; busy.push(...(await exchanges(50))))
        if (performance.now() > deadline) throw new Error(`${await queued()} messages were still queued`)
      const name = "Send and inbox while 10,000 drain and a thread hangs, p99 (baseline: quiet)"
      return [{ name, unit: "ms", relay: quantile(busy, 0.99), baseline: quantile(quiet, 0.99), target: { atMost: 3 } }]
    } finally {
      hang.release()
      for (const client of [alice, bob]) client.close()
    }
  })

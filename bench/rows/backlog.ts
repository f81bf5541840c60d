import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { Worker } from "node:worker_threads"
import { tokenOf } from "../../test/support/callers.ts"
import type { Row } from "../figure.ts"
import { withCodex } from "../hosts.ts"
import { closedLoop, connect } from "../load.ts"
import { interleave, medians, quantile } from "../rounds.ts"

const BACKLOG = 10_000
const PATIENCE_MS = 120_000

/** Two other members exchange mail, in quiet and while one thread drains its backlog and another hangs. */
export const backlog: Row = () =>
  withCodex(async ({ open, script, bridgeUrl, operator }) => {
    const alice = connect(bridgeUrl, tokenOf("alice"))
    const send = (to: string, body: string) => alice.call("send", { requestId: randomUUID(), to, body })
    const workerData = { url: bridgeUrl, tokens: { alice: tokenOf("alice"), bob: tokenOf("bob") } }
    const worker = new Worker(new URL("exchanges.ts", import.meta.url), { workerData })
    const exchanges = async (count: number) => (
      worker.postMessage(count),
      (await once(worker, "message"))[0] as number[]
    )
    const queued = async () => ((await operator("status")) as { counts: { queued: number } }).counts.queued

    async function whileDraining(): Promise<number[]> {
      const member = await open(`Draining ${randomUUID()}`)
      await operator("pause", { member })
      const filling = { clients: 32, maxSends: BACKLOG, durationMs: PATIENCE_MS }
      await closedLoop(() => send(member, "A line of the backlog"), filling)
      // The search index catches up in the first quiet.
      await sleep(5000)
      await operator("resume", { member })
      const times: number[] = []
      for (const deadline = performance.now() + PATIENCE_MS; (await queued()) > 1; times.push(...(await exchanges(50))))
        if (performance.now() > deadline) throw new Error(`${await queued()} messages were still queued`)
      return times
    }

    const hang = script.hold()
    try {
      const hung = await open("Hung")
      await send(hung, hang.mark)
      await hang.started
      await send(hung, "This one waits")
      const sides = { relay: whileDraining, baseline: () => sleep(1000).then(() => exchanges(1000)) }
      const rounds = await interleave((side) => sides[side](), { rounds: 3, warmUps: 1 })
      const name = "Send and inbox while 10,000 drain and a thread hangs, p99 (baseline: quiet)"
      return [{ name, unit: "ms", ...medians(rounds, (times) => quantile(times, 0.99)), target: { atMost: 3 } }]
    } finally {
      hang.release()
      alice.close()
      await worker.terminate()
    }
  })

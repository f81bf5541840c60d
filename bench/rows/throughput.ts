import type { Pair, Row } from "../figure.ts"
import { load } from "../load.ts"
import { interleave, medians } from "../rounds.ts"
import { withScratchDir } from "../scratch.ts"
import { withServers } from "../servers.ts"
import { slowFsync } from "../slowFsync.ts"

const CLIENTS = 64
const SLOW_SYNC_MS = 2
const NAME = `Durable sends, ${CLIENTS} clients, 1 KiB`

async function sendRates(urls: Pair<string>): Promise<Pair<number>> {
  const rounds = await interleave((side) => load(urls[side], { clients: CLIENTS }))
  return medians(rounds, (round) => round.perSecond)
}

/** A server that answers a lone client sooner than one sync has escaped the shim, or is not durable. */
async function checkEachSendWaitsForSync(urls: Pair<string>): Promise<void> {
  for (const side of ["relay", "baseline"] as const) {
    // Enough sends that a cold start cannot pass for a slow disk.
    const { p50Ms } = await load(urls[side], { maxSends: 200 })
    if (p50Ms < SLOW_SYNC_MS) {
      throw new Error(`the ${side} acknowledged in ${p50Ms.toFixed(2)} ms, sooner than a ${SLOW_SYNC_MS} ms fsync`)
    }
  }
}

export const sends: Row = () =>
  withServers(async (urls) => [{ name: NAME, unit: "/s", ...(await sendRates(urls)), target: { atLeast: 5 } }])

export const sendsWithSlowFsync: Row = () =>
  withScratchDir(async (dir) => {
    const name = `${NAME}, ${SLOW_SYNC_MS} ms fsync`
    const shim = slowFsync(dir, SLOW_SYNC_MS)
    if ("unavailable" in shim) return [{ name, notMeasured: shim.unavailable }]
    return withServers(async (urls) => {
      await checkEachSendWaitsForSync(urls)
      return [{ name, unit: "/s", ...(await sendRates(urls)), target: { atLeast: 15 } }]
    }, shim.env)
  })

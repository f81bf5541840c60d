// A worker in which two members exchange mail. For each message that it gets, it answers with that many timings.
// The main thread cannot do this, because the scripted model blocks it while it reads a long history.
import { randomUUID } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import { parentPort, workerData } from "node:worker_threads"
import { connect } from "../load.ts"
import { timed } from "../rounds.ts"

const { url, tokens } = workerData as { url: string; tokens: Record<"alice" | "bob", string> }
const [alice, bob] = [connect(url, tokens.alice), connect(url, tokens.bob)]

async function exchange() {
  await alice.call("send", { requestId: randomUUID(), to: "bob", body: "Hello" })
  await bob.call("inbox", {})
}

parentPort!.on("message", async (count: number) => {
  const times: number[] = []
  while (times.length < count) times.push((await sleep(2).then(() => timed(exchange))).tookMs)
  parentPort!.postMessage(times)
})

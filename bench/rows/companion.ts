import { join } from "node:path"
import { createInterface } from "node:readline"
import { type ChildOptions, startChild } from "../../test/support/hosts/child.ts"
import { builtFile } from "../../test/support/hosts/paths.ts"
import type { Row } from "../figure.ts"
import { interleave, medians } from "../rounds.ts"
import { rssMiB } from "../usage.ts"
import { withScratchDir } from "../scratch.ts"
import { homesIn, sender, withRelay } from "../servers.ts"

const START_TIMEOUT_MS = 10_000
const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "0.0.0" } }

export const companion: Row = () =>
  withRelay((relay) =>
    withScratchDir(async (dir) => {
      const options = {
        cwd: dir,
        env: { ...homesIn(dir), AGENT_RELAY_URL: relay.url, AGENT_RELAY_TOKEN: sender.token },
      }
      const companionArgs = [builtFile("mcp.mjs")]
      const { results } = await listTools(companionArgs, options)
      const bareArgs = [join(import.meta.dirname, "../baseline/bareCompanion.mjs"), JSON.stringify(results)]

      const args = { relay: companionArgs, baseline: bareArgs }
      const starts = await interleave((side) => listTools(args[side], options), { rounds: 15 })
      const times = medians(starts, (start) => start.tookMs)
      const sizes = medians(starts, (start) => start.rssMiB)
      return [
        { name: "Companion, spawn to tools/list", unit: "ms", ...times, target: { atMost: 1.8 } },
        { name: "Companion, RSS after tools/list", unit: "MiB", ...sizes, target: { atMost: 1.25 } },
      ]
    }),
  )

/** Spawns a stdio MCP server and does what a client does before it can offer the tools. */
async function listTools(args: string[], options: ChildOptions) {
  const startedAt = performance.now()
  const child = await startChild(process.execPath, args, options)
  const timeout = setTimeout(() => child.signal("SIGKILL"), START_TIMEOUT_MS)
  const lines = createInterface({ input: child.pipes.stdout })[Symbol.asyncIterator]()
  const send = (message: object) => child.pipes.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)

  async function request<Result>(id: number, method: string, params: object): Promise<Result> {
    send({ id, method, params })
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const reply = JSON.parse(line.value) as { id?: number; result?: Result }
      if (reply.id !== id) continue
      if (reply.result) return reply.result
      break
    }
    throw new Error(`${method} got no result\n${child.output()}`)
  }

  try {
    const initialize = await request(1, "initialize", HELLO)
    send({ method: "notifications/initialized" })
    const list = await request<{ tools: unknown[] }>(2, "tools/list", {})
    const tookMs = performance.now() - startedAt
    if (list.tools.length === 0) throw new Error("tools/list gave no tools")
    return { tookMs, rssMiB: rssMiB(child.pid), results: { initialize, "tools/list": list } }
  } finally {
    // An orderly exit, as under a real client, lets Node write its compile cache.
    child.pipes.stdin.end()
    await child.exited
    clearTimeout(timeout)
  }
}

// Both servers run as their own processes and keep their journals under TMPDIR, so they share one disk.
import { randomBytes } from "node:crypto"
import { join } from "node:path"
import { type Env, startChild } from "../test/support/hosts/child.ts"
import { type Serve, startServe } from "../test/support/hosts/serve.ts"
import type { Pair } from "./figure.ts"
import { withScratchDir } from "./scratch.ts"

const member = (id: string) => ({ id, token: randomBytes(16).toString("hex") })

export const sender = member("sender")
export const recipient = member("recipient")

// Nobody reads the recipient's mail while sends are counted.
export const relayConfig = { externalMembers: [sender, recipient], maxQueuedPerMember: 1_000_000 }

export const homesIn = (dir: string) => ({
  HOME: dir,
  TMPDIR: dir,
  DSH_HOME: join(dir, "dsh"),
  CODEX_HOME: join(dir, "codex"),
})

export async function withRelay<T>(use: (relay: Serve) => Promise<T>, env?: Env): Promise<T> {
  const relay = await startServe(relayConfig, { env })
  try {
    return await use(relay)
  } catch (cause) {
    throw new Error(`the measurement failed, and the relay had printed:\n${relay.output()}`, { cause })
  } finally {
    await relay.stop()
    await relay.remove()
  }
}

function withBaseline<T>(use: (url: string) => Promise<T>, env?: Env): Promise<T> {
  return withScratchDir(async (dir) => {
    const args = [join(import.meta.dirname, "baseline/jsonlServer.ts"), join(dir, "journal.jsonl")]
    const server = await startChild(process.execPath, args, { cwd: dir, env: { RELAY_TOKEN: sender.token, ...env } })
    try {
      return await use(await server.waitForStdout("the baseline to print its URL", /http:\S+\/relay/))
    } finally {
      await server.stop()
    }
  })
}

/** Gives the URLs of a fresh relay and a fresh baseline server, both started with `env`. */
export const withServers = <T>(use: (urls: Pair<string>) => Promise<T>, env?: Env): Promise<T> =>
  withBaseline((baseline) => withRelay((relay) => use({ relay: relay.url, baseline }), env), env)

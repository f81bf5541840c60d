import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { externalMembers, homeCallers } from "./callers.ts"
import { startServe } from "./hosts/serve.ts"

/** Closes a stage when the current test ends. */
export async function using<T extends { close(): Promise<unknown> }>(starting: Promise<T>): Promise<T> {
  const stage = await starting
  onTestFinished(() => stage.close().then(() => {}))
  return stage
}

/** `agent-relay serve` with the usual external members, until the current test ends. */
export async function serve(...[config, options]: Parameters<typeof startServe>) {
  const relay = await startServe({ externalMembers, ...config }, options)
  onTestFinished(() => relay.stop("SIGKILL").then(relay.remove))
  return { ...relay, ...homeCallers(relay.home) }
}

export function scratchDir(): string {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "relay-test-")))
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }))
  return dir
}

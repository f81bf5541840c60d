// Runs the built `agent-relay serve` in a throwaway home, and calls its bridge.
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { type Env, startChild } from "./child.ts"
import { builtFile } from "./paths.ts"

export type Serve = Awaited<ReturnType<typeof startServe>>

export interface BridgeError extends Error {
  status: number
  code?: string
  candidates?: unknown[]
}

/**
 * Pass an earlier run's `home` to restart on its journal; only that earlier run's `remove` deletes it.
 * The default CODEX_HOME is empty. A relay that spawns Codex needs a `createCodexHome` one, which stays offline.
 */
export async function startServe(config: { home?: string; [key: string]: unknown } = {}, { env }: { env?: Env } = {}) {
  const cli = builtFile("cli.mjs")
  const root = await realpath(await mkdtemp(join(tmpdir(), "relay-")))
  const remove = () => rm(root, { recursive: true, force: true, maxRetries: 5 })
  const home = config.home ?? join(root, "relay")
  const configFile = join(root, "config.json")
  const homes = { HOME: join(root, "home"), DSH_HOME: join(root, "dsh"), CODEX_HOME: join(root, "codex") }
  await Promise.all(Object.values(homes).map((dir) => mkdir(dir)))
  await writeFile(configFile, JSON.stringify({ bridgePort: 0, ...config, home }))

  const args = [cli, "serve", "--config", configFile]
  const { pid, output, exited, signal, stop, waitForStdout } = await startChild(process.execPath, args, {
    cwd: root,
    env: { PATH: process.env.PATH, DSH_TELEMETRY_DISABLED: "1", ...homes, ...env },
  })
  try {
    const url = await waitForStdout("serve to print its bridge URL", /http:\/\/127\.0\.0\.1:\d+\/relay/)
    const operatorToken = (await readFile(join(home, "operator.token"), "utf8")).trim()
    return { url, home, pid, operatorToken, output, signal, stop, exited, remove }
  } catch (error) {
    await stop("SIGKILL")
    await remove()
    throw error
  }
}

/** A refusal rejects with a `BridgeError`. A lost connection rejects with fetch's own error, which has no `status`. */
export function bridge(url: string, token: string) {
  return async function call<Result = Record<string, unknown>>(method: string, params: object = {}): Promise<Result> {
    const response = await fetch(url, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({ method, params }),
    })
    const { result, error } = (await response.json()) as { result: Result; error?: Omit<BridgeError, "status"> }
    if (response.ok) return result
    const refusal = { status: response.status, code: error?.code, candidates: error?.candidates }
    throw Object.assign(new Error(error?.message ?? `${method}: HTTP ${response.status}`), refusal)
  }
}

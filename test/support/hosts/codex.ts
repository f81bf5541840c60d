// Runs the real Codex in a throwaway home.
import { randomBytes } from "node:crypto"
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"
import { type Child, type Env, type Exit, runChild, startChild } from "./child.ts"
import { Client, dial, type Endpoint, type InitializeOptions } from "./codexClient.ts"
import { codexConfig, type CodexConfigOptions } from "./codexConfig.ts"
import { hostInstallDir, installedHost } from "./paths.ts"
import { freePort } from "./wait.ts"

export interface CodexServerOptions {
  /** `stdio` takes one client, `ws` needs a capability token, `unix` listens on the daemon's socket path. */
  transport?: "stdio" | "ws" | "unix"
  /** An earlier server's endpoint, to restart on the same address. */
  endpoint?: Endpoint
  args?: readonly string[]
  env?: Env
}

export type CodexHome = ReturnType<typeof createCodexHome>
export type CodexServer = Awaited<ReturnType<typeof startCodexServer>>

export const codexBin = installedHost(
  "Codex",
  resolve(process.env.CODEX_BIN ?? join(hostInstallDir, "node_modules/.bin/codex")),
)

const statusOf = ({ code, signal }: Exit) => code ?? String(signal)

export function createCodexHome({ parent = tmpdir(), ...config }: CodexConfigOptions & { parent?: string }) {
  const root = realpathSync(mkdtempSync(join(parent, "cx-")))
  const codexHome = join(root, "home")
  const cwd = join(root, "work")
  // Codex will not create its PATH aliases when its home lies under TMPDIR, hence a sibling.
  const tmp = join(root, "tmp")
  for (const dir of [codexHome, cwd, tmp]) mkdirSync(dir)
  writeFileSync(join(codexHome, "config.toml"), codexConfig(cwd, config))
  const socketPath = join(codexHome, "app-server-control", "app-server-control.sock")

  function remove(): void {
    // socketPath is a symlink, and a killed server leaves its target behind.
    if (existsSync(socketPath)) rmSync(realpathSync(socketPath))
    rmSync(root, { recursive: true, force: true, maxRetries: 5 })
  }

  const env = { PATH: process.env.PATH, HOME: root, CODEX_HOME: codexHome, TMPDIR: tmp }
  return { root, codexHome, cwd, socketPath, env, remove }
}

export async function startCodexServer(home: CodexHome, options: CodexServerOptions = {}) {
  const { transport = "stdio", args = [], env } = options
  const endpoint = options.endpoint ?? (await newEndpoint(home, transport))
  const child = await startChild(codexBin, ["app-server", ...listenArgs(home, endpoint), ...args], {
    cwd: home.cwd,
    env: { ...home.env, ...env },
    // The npm launcher is a wrapper, and signals must reach the real server.
    group: true,
  })
  const open = async () => (transport === "stdio" ? stdioClient(child) : dialWhenListening(child, endpoint))

  return {
    pid: child.pid,
    endpoint,
    /** The exit code, or the name of the signal. */
    exited: child.exited.then(statusOf),
    stderr: child.stderr,
    open,
    connect: async (initialize?: InitializeOptions) => (await open()).initialize(initialize),
    signal: child.signal,
    stop: (signal: NodeJS.Signals = "SIGKILL") => child.stop(signal).then(statusOf),
  }
}

/** Runs `codex exec` to its end; `stdout` holds the final answer. Throws unless it exits 0. */
export async function codexExec(home: CodexHome, prompt: string, args: readonly string[] = []) {
  const options = { cwd: home.cwd, env: home.env }
  const result = await runChild(codexBin, ["exec", "--skip-git-repo-check", ...args, prompt], options)
  if (result.code !== 0) throw new Error(`codex exec exited with ${statusOf(result)}\n${result.stdout}${result.stderr}`)
  return result
}

async function newEndpoint(home: CodexHome, transport: CodexServerOptions["transport"]): Promise<Endpoint> {
  if (transport === "ws") return { url: `ws://127.0.0.1:${await freePort()}`, token: randomBytes(32).toString("hex") }
  return transport === "unix" ? { socketPath: home.socketPath } : {}
}

function listenArgs(home: CodexHome, { url, token = "", socketPath }: Endpoint): string[] {
  if (socketPath) return ["--listen", `unix://${socketPath}`]
  if (!url) return []
  const tokenFile = join(home.root, "ws-token")
  writeFileSync(tokenFile, token, { mode: 0o600 })
  return ["--listen", url, "--ws-auth", "capability-token", "--ws-token-file", tokenFile]
}

function stdioClient({ pipes: { stdin, stdout }, exited }: Child): Client {
  const client = new Client(
    (frame) => stdin.write(`${frame}\n`),
    () => stdin.end(),
  )
  createInterface({ input: stdout }).on("line", (line) => client.receive(line))
  void exited.then((exit) => client.end(statusOf(exit)))
  return client
}

async function dialWhenListening(child: Child, endpoint: Endpoint): Promise<Client> {
  for (const deadline = Date.now() + 30_000; ; await sleep(20)) {
    try {
      return await dial(endpoint)
    } catch (cause) {
      if (!child.isRunning() || Date.now() > deadline) {
        throw new Error(`app-server unreachable: ${child.stderr()}`, { cause })
      }
    }
  }
}

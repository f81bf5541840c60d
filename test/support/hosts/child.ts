// Child processes that never outlive the process that started them.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { until } from "./wait.ts"

export type Env = Record<string, string | undefined>

export interface Exit {
  code: number | null
  signal: NodeJS.Signals | null
}

export interface ChildOptions {
  user?: { uid: number; gid: number } | undefined
  cwd: string
  env: Env
  /** Gives the child its own process group, so that signals reach the program behind a launcher. */
  group?: boolean
}

export type Child = Awaited<ReturnType<typeof startChild>>

const STOP_GRACE_MS = 15_000

const killers = new Set<() => void>()
process.once("exit", () => killers.forEach((kill) => kill()))

export async function startChild(
  command: string,
  args: readonly string[],
  { cwd, env, user, group = false }: ChildOptions,
) {
  const child = spawn(command, args, { cwd, env, detached: group, ...user })
  await once(child, "spawn")
  const pid = child.pid!
  const printed = { stdout: "", stderr: "", both: "" }
  for (const pipe of ["stdout", "stderr"] as const) {
    child[pipe].setEncoding("utf8").on("data", (text: string) => {
      printed[pipe] += text
      printed.both += text
    })
  }
  // Writing to a child that has died is reported by `exited`.
  child.stdin.on("error", () => {})

  let running = true
  function signal(name: NodeJS.Signals): void {
    try {
      if (running) process.kill(group ? -pid : pid, name)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error
    }
  }
  const kill = () => signal("SIGKILL")
  killers.add(kill)

  const exited = new Promise<Exit>((resolve) => {
    child.once("exit", (code, signal) => {
      if (group) kill()
      running = false
      killers.delete(kill)
      // The last output arrives before "close", which never comes while a grandchild holds the pipes.
      const pipesHeld = setTimeout(() => resolve({ code, signal }), 1000)
      child.once("close", () => {
        clearTimeout(pipesHeld)
        resolve({ code, signal })
      })
    })
  })

  function stop(name: NodeJS.Signals = "SIGTERM"): Promise<Exit> {
    signal(name)
    // A stopped process handles no signal until it continues.
    signal("SIGCONT")
    const fallback = setTimeout(kill, STOP_GRACE_MS)
    return exited.finally(() => clearTimeout(fallback))
  }

  /** The first match in stdout. On failure the child is killed, and the error holds all it printed. */
  async function waitForStdout(what: string, pattern: RegExp, timeoutMs = 60_000): Promise<string> {
    const probe = () => {
      if (!running) throw new Error(`exited with ${child.exitCode ?? child.signalCode} while waiting for ${what}`)
      return pattern.exec(printed.stdout)?.[0]
    }
    try {
      // Benchmarks time a start by this.
      return await until(what, probe, timeoutMs, 2)
    } catch (cause) {
      await stop("SIGKILL")
      throw new Error(`${(cause as Error).message}\n${printed.both}`, { cause })
    }
  }

  return {
    pid,
    pipes: { stdin: child.stdin, stdout: child.stdout },
    stdout: () => printed.stdout,
    stderr: () => printed.stderr,
    output: () => printed.both,
    isRunning: () => running,
    exited,
    signal,
    stop,
    waitForStdout,
  }
}

/** Runs a command to its end with `input` as its whole stdin, killing it and its children after `timeoutMs`. */
export async function runChild(
  command: string,
  args: readonly string[],
  { timeoutMs = 60_000, input, ...options }: ChildOptions & { timeoutMs?: number; input?: string | Buffer | undefined },
) {
  const child = await startChild(command, args, { group: true, ...options })
  child.pipes.stdin.on("error", () => {}).end(input)
  const timeout = setTimeout(() => child.signal("SIGKILL"), timeoutMs)
  const exit = await child.exited
  clearTimeout(timeout)
  return { ...exit, stdout: child.stdout(), stderr: child.stderr() }
}

import type { Readable } from "node:stream"
import type { Access } from "../../../services/Member.ts"
import { asJobOwner } from "../../background.ts"
import type { Agent, DshContext, Session, ToolExecution } from "../../dsh.ts"
import { servicesOf } from "../hostModules.ts"

// The parts of DSH that run commands, and all that differs in them between its versions.

export interface Policy {
  readonly mode: Access
  readonly workspaceRoot?: string
}

export interface SpawnSpec {
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  readonly env: Readonly<Record<string, string>>
  readonly graceMs: number
}

export interface Outcome {
  readonly exitCode: number | null
  readonly signal: NodeJS.Signals | null
}

interface Handle {
  /** DSH 0.2 gives it for terminals only. */
  readonly pid?: number
  /** Only the provider that runs processes on this machine has it. */
  readonly terminateForHostExit?: unknown
  readonly done: Promise<Outcome>
}

interface PipeHandle extends Handle {
  readonly stdout: Readable
  readonly stderr: Readable
  terminate(): void
  waitForExit(): Promise<unknown>
}

interface TerminalHandle extends Handle {
  readonly output: Readable
  write(text: string): Promise<void>
  terminate(): Promise<void>
}

export interface Confined {
  readonly argv: ReadonlyArray<string>
  readonly denialSignatures?: ReadonlyArray<string>
}

export interface JobHooks {
  cancel(): void
  readonly done: Promise<{ readonly status: "completed" | "killed"; readonly detail: string }>
  /** DSH 0.1 pulls output. DSH 0.2 has it pushed, through the argument of `run`. */
  readOutput(): string
}

type RunJob = (job?: { append(text: string): void }) => JobHooks
type Owner = Agent | string

export interface Services {
  subprocess: {
    spawn(spec: SpawnSpec & { stdio: { stdin: "ignore"; stdout: "pipe"; stderr: "pipe" } }): PipeHandle
    spawnTerminal(spec: SpawnSpec & { rows: number; cols: number }): Promise<TerminalHandle>
  }
  sandbox: { confine(argv: ReadonlyArray<string>, policy: Policy): Confined | Promise<Confined> }
  sandboxPolicy: { resolve(request: { session: Session }): Policy }
  shellEnv: { collect(execution: ToolExecution): Record<string, string> }
  approval: { request(request: ToolExecution & { toolName: string; reason: string }): Promise<string> }
  jobs: {
    /** DSH 0.2, which also names an owner by its id. */
    readonly events?: object
    start(spec: { kind: string; label: string; owner: Owner; run: RunJob }): string
    list(caller: Owner): ReadonlyArray<{ id: string }>
    wait(id: string, timeoutMs: number, caller: Owner, signal: AbortSignal): Promise<unknown>
    kill(id: string, caller: Owner): unknown
  }
}

export const { service, required } = servicesOf<Services>("Running a command")

/** Signals a command's process group, which DSH has no call for. False where that cannot be done. */
export function signalGroup({ pid, terminateForHostExit }: Handle, signal: NodeJS.Signals): boolean {
  if (terminateForHostExit === undefined || pid === undefined || pid <= 1 || process.platform === "win32") return false
  try {
    return process.kill(-pid, signal)
  } catch {
    return false
  }
}

/** DSH announces a job's end to its owner, unless it ends during `wait` or by `kill`. */
export interface Job {
  wait(timeoutMs: number, signal: AbortSignal): Promise<void>
  kill(): void
}

export function startJob(ctx: DshContext, agent: Agent, label: string, run: RunJob): Job {
  const jobs = required(ctx, "jobs")
  const owner = asJobOwner(jobs, agent)
  const id = jobs.start({ kind: "exec", label, owner, run })
  return {
    wait: (timeoutMs, signal) => jobs.wait(id, timeoutMs, owner, signal).then(() => {}),
    kill() {
      // DSH forgets the jobs of a disposed agent, and throws for one that it does not know.
      if (jobs.list(owner).some((job) => job.id === id)) jobs.kill(id, owner)
    },
  }
}

/** An event of our own, in memory only: a preset's row stays mounted when the bundle's row unloads. */
export const UNLOADING = "codex-mode/unloading"

interface Bus {
  on(name: typeof UNLOADING, listener: () => Promise<unknown>): unknown
  parallel(name: typeof UNLOADING): Promise<void>
}

export const bus = (ctx: DshContext): Bus => ctx as unknown as Bus

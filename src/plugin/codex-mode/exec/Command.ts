import { StringDecoder } from "node:string_decoder"
import { setTimeout as sleep } from "node:timers/promises"
import type { Agent, DshContext } from "../../dsh.ts"
import { CTRL_C, startChild } from "./child.ts"
import { formatChunk, truncate, withNote } from "./format.ts"
import { type Job, required, startJob } from "./host.ts"
import type { Launch } from "./launch.ts"
import { OutputBuffer } from "./OutputBuffer.ts"

/** One run of `exec_command`, from its start until its exit has been read. */
export interface Command {
  readonly hasExited: boolean
  write(chars: string): Promise<void>
  /** Returns at the exit or after `ms`, whichever is first. */
  wait(ms: number, signal: AbortSignal): Promise<void>
  /** The tool's result, with the output since the last one. */
  read(wallMs: number, maxTokens: number | undefined): string
  /** Throws if DSH takes no more jobs from this agent. */
  becomeJob(agent: Agent, label: string): void
  /** Ends the command without waking its agent, and frees its output. */
  discard(): Promise<void>
}

export async function startCommand(ctx: DshContext, sessionId: number, launch: Launch): Promise<Command> {
  const buffer = new OutputBuffer()
  let mirror: ((chunk: Buffer) => void) | undefined
  let exitCode: number | undefined
  let job: Job | undefined
  const child = await startChild(required(ctx, "subprocess"), launch, (chunk) => {
    buffer.push(chunk)
    mirror?.(chunk)
  })
  const exited = child.exited.then((code) => (exitCode = code))

  return {
    get hasExited() {
      return exitCode !== undefined
    },
    async write(chars) {
      if (exitCode !== undefined) return
      if (chars !== CTRL_C) launch.checkAccess()
      await child.write(chars)
    },
    async wait(ms, signal) {
      if (job) return job.wait(ms, signal)
      const over = new AbortController()
      const timeout = sleep(ms, undefined, { signal: AbortSignal.any([signal, over.signal]) })
      await Promise.race([exited, timeout]).finally(() => over.abort())
    },
    read(wallMs, maxTokens) {
      const output = buffer.take(exitCode !== undefined)
      const result = formatChunk({ sessionId, exitCode, wallMs, output }, maxTokens)
      return withNote(result, exitCode ? launch.explainDenial(output.text) : undefined)
    },
    becomeJob(agent, label) {
      let status: "completed" | "killed" = "completed"
      job = startJob(ctx, agent, `session ${sessionId}: ${label}`, (ring) => {
        const decoder = new StringDecoder()
        mirror = ring && ((chunk) => ring.append(decoder.write(chunk)))
        return {
          cancel() {
            status = "killed"
            child.stop()
          },
          done: exited.then((code) => ({ status, detail: `exit code: ${code}` })),
          readOutput: () => truncate(buffer.take(exitCode !== undefined)),
        }
      })
    },
    async discard() {
      if (exitCode === undefined) child.stop()
      job?.kill()
      await exited
      buffer.take(true)
    },
  }
}

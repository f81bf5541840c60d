import * as Predicate from "effect/Predicate"

const EXEC_STATUS = /^Chunk ID: .*\nWall time: .*\nProcess (?:running with session ID (\d+)|exited)/
const LISTED_EXEC_JOB = /^(exec-\S+) \[exec\] \w+ — session (\d+):/gm

/** The commands that are running at a point of a log, as far as the model was told: DSH 0.1 logs no job events. */
export class RunningCommands {
  /** Session IDs of `exec_command`, and job ids of DSH's own shell tools. */
  readonly #running = new Set<string>()
  readonly #sessionOfJob = new Map<string, string>()

  get any(): boolean {
    return this.#running.size > 0
  }

  clear(): void {
    this.#running.clear()
    this.#sessionOfJob.clear()
  }

  onNotice(text: string): void {
    const [, job, session] = /^background job (\S+)(?: \(exec: session (\d+):)?/.exec(text) ?? []
    if (job === undefined) return
    if (session !== undefined) this.#sessionOfJob.set(job, session)
    this.#endJob(job)
  }

  onResult(tool: string, args: unknown, text: string): void {
    const { session_id, job_id } = Predicate.isObject(args) ? args : {}
    const status = EXEC_STATUS.exec(text)
    const started = status?.[1] ?? /^started background job ((?:bash|pwsh)-\S+)/.exec(text)?.[1]
    if (tool === "job_list")
      for (const [, job = "", session = ""] of text.matchAll(LISTED_EXEC_JOB)) this.#sessionOfJob.set(job, session)
    else if (tool === "job_output") {
      if (/\[status: (completed|killed|failed)[^\n]*$/.test(text)) this.#endJob(String(job_id))
    } else if (tool === "job_kill") {
      if (!text.startsWith("Error:")) this.#endJob(String(job_id))
    } else if (started !== undefined) this.#running.add(started)
    else if (status || text.startsWith("Error: Unknown session ID")) this.#running.delete(String(session_id))
  }

  #endJob(job: string): void {
    // A model can guess a job's id without ever listing it. The oldest command is then the best guess.
    if (job.startsWith("exec-") && !this.#sessionOfJob.has(job))
      this.#sessionOfJob.set(job, [...this.#running].find((id) => /^\d+$/.test(id)) ?? "")
    this.#running.delete(this.#sessionOfJob.get(job) ?? job)
  }
}

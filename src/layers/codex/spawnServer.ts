import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import { mkdirSync, statSync } from "node:fs"
import { stripVTControlCharacters } from "node:util"
import type { Settings } from "../../services/Config.ts"
import { messageOf } from "../../services/Errors.ts"
import { Unreachable } from "../../services/Harness.ts"

const STDERR_TAIL = 600
const EXIT_PATIENCE_MS = 1500

export interface Server {
  readonly child: ChildProcessWithoutNullStreams
  readonly exited: Effect.Effect<never, Unreachable>
}

const killGroup = (child: ChildProcessWithoutNullStreams): void => {
  try {
    if (child.pid !== undefined) process.kill(process.platform === "win32" ? child.pid : -child.pid, "SIGKILL")
  } catch {
    // Nothing of the group is left.
  }
}

/** Starts a process group that ends when its stdin closes, and is killed if it does not. */
export const spawnServer = Effect.fnUntraced(function* (
  { codexExecutable, codexHome, codexCwd }: Settings["Service"],
  [command = "", ...args]: ReadonlyArray<string>,
  env: Readonly<Record<string, string>>,
): Effect.fn.Return<Server, Unreachable, Scope.Scope> {
  const ended = Deferred.makeUnsafe<never, Unreachable>()
  const explain = (detail: string): Unreachable =>
    new Unreachable({
      message: /spawn .* (ENOENT|EACCES)/.test(detail)
        ? `Cannot run ${codexExecutable}. Install Codex (npm install -g @openai/codex), or set codexExecutable to its path.`
        : `The Codex server ended, and is being restarted: ${detail}`,
    })

  const child = yield* Effect.acquireRelease(
    Effect.try({
      try: () => {
        if (!statSync(codexCwd).isDirectory()) throw new Error(`${codexCwd} is not a directory`)
        mkdirSync(codexHome, { recursive: true })
        const options = { cwd: codexCwd, env: { ...process.env, ...env, CODEX_HOME: codexHome } }
        return spawn(command, args, { ...options, detached: true, windowsHide: true })
      },
      catch: (error) =>
        new Unreachable({ message: `Cannot start Codex: ${messageOf(error)}. Check codexCwd and codexHome.` }),
    }),
    (child) =>
      Effect.sync(() => child.stdin.end()).pipe(
        Effect.andThen(Effect.timeoutOption(Effect.exit(Deferred.await(ended)), EXIT_PATIENCE_MS)),
        Effect.map(() => killGroup(child)),
      ),
  )

  let stderr = ""
  const end = (detail: string): boolean => Deferred.doneUnsafe(ended, Exit.fail(explain(detail)))
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-STDERR_TAIL)))
  child.stdin.on("error", () => {})
  child.on("error", (error) => end(error.message))
  child.on("exit", () => killGroup(child))
  child.on("close", (code, signal) => end(stripVTControlCharacters(stderr).trim() || `exit status ${code ?? signal}`))
  return { child, exited: Deferred.await(ended) }
})

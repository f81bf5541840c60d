import { constants } from "node:os"
import type { Readable } from "node:stream"
import { setImmediate as nextTurn } from "node:timers/promises"
import { messageOf } from "../../../services/Errors.ts"
import { type Outcome, type Services, signalGroup, type SpawnSpec } from "./host.ts"
import { keep } from "./keeper.ts"
import type { Launch } from "./launch.ts"

export const CTRL_C = "\u0003"

/** A command on pipes or on a terminal. */
export interface Child {
  /** The exit code, once the output is in and what the command left running has ended. Never rejects. */
  readonly exited: Promise<number>
  write(chars: string): Promise<void>
  stop(): void
}

type Sink = (chunk: Buffer) => void

const codeOf = ({ exitCode, signal }: Outcome): number => exitCode ?? (signal ? 128 + constants.signals[signal] : 1)

async function finish(
  exit: Promise<number>,
  streams: ReadonlyArray<Readable>,
  sink: Sink,
  endLeftovers: () => Promise<unknown>,
): Promise<number> {
  const report = (error: unknown): number => (sink(Buffer.from(`DSH lost the command: ${messageOf(error)}\n`)), 1)
  for (const stream of streams) stream.on("data", sink).on("error", report)
  const code = await exit.catch(report)
  await endLeftovers().catch(report)
  // Output that is already queued in a stream arrives within this turn of the event loop.
  await nextTurn()
  for (const stream of streams) stream.destroy()
  return code
}

function onPipes(subprocess: Services["subprocess"], spec: SpawnSpec, sink: Sink): Child {
  const handle = subprocess.spawn({ ...spec, stdio: { stdin: "ignore", stdout: "pipe", stderr: "pipe" } })
  const endLeftovers = async (): Promise<unknown> => (handle.terminate(), handle.waitForExit())
  return {
    exited: finish(handle.done.then(codeOf), [handle.stdout, handle.stderr], sink, endLeftovers),
    async write(chars) {
      if (chars !== CTRL_C)
        throw new Error("This command's stdin is closed, so it takes only Ctrl-C. To type, run it with tty: true.")
      if (!signalGroup(handle, "SIGINT")) handle.terminate()
    },
    stop: () => handle.terminate(),
  }
}

async function onTerminal(subprocess: Services["subprocess"], spec: SpawnSpec, sink: Sink): Promise<Child> {
  const keeper = process.platform === "win32" ? undefined : keep(spec.argv, sink)
  const handle = await subprocess.spawnTerminal({ ...spec, argv: keeper?.argv ?? spec.argv, rows: 24, cols: 80 })
  const own = handle.done.then(codeOf)
  // A keeper exits by itself only if its status never arrived: Ctrl-C discards a terminal's pending output.
  const exit = keeper ? Promise.race([keeper.status, own.then((code) => code || 128 + constants.signals.SIGINT)]) : own
  // Outside Linux, DSH does not find a process whose parent has exited.
  const endLeftovers = (): Promise<unknown> => handle.terminate().finally(() => signalGroup(handle, "SIGKILL"))
  return {
    exited: finish(exit, [handle.output], keeper?.push ?? sink, endLeftovers).finally(keeper?.flush),
    write: (chars) => handle.write(chars),
    stop: () => void handle.terminate().catch(() => signalGroup(handle, "SIGKILL")),
  }
}

export const startChild = async (
  subprocess: Services["subprocess"],
  { spec, tty }: Launch,
  sink: Sink,
): Promise<Child> => (tty ? onTerminal : onPipes)(subprocess, spec, sink)

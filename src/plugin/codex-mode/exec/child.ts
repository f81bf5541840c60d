import { constants } from "node:os"
import type { Readable } from "node:stream"
import { setImmediate as nextTurn } from "node:timers/promises"
import { messageOf } from "../../../services/Errors.ts"
import { type PipeHandle, type Services, signalGroup, type TerminalHandle } from "./host.ts"
import type { Launch } from "./launch.ts"

export const CTRL_C = "\u0003"

/** A command on pipes or on a terminal. */
export interface Child {
  /** The exit code, once the output is in and what the command left in its process group has ended. Never rejects. */
  readonly exited: Promise<number>
  write(chars: string): Promise<void>
  stop(): void
}

type Sink = (chunk: Buffer) => void

async function finish(
  handle: PipeHandle | TerminalHandle,
  streams: ReadonlyArray<Readable>,
  sink: Sink,
  endLeftovers: () => Promise<unknown>,
): Promise<number> {
  const report = (error: unknown): number => (sink(Buffer.from(`DSH lost the command: ${messageOf(error)}\n`)), 1)
  for (const stream of streams) stream.on("data", sink).on("error", report)
  const code = await handle.done.then(
    ({ exitCode, signal }) => exitCode ?? (signal ? 128 + constants.signals[signal] : 1),
    report,
  )
  await endLeftovers().catch(report)
  // Output that is already queued in a stream arrives within this turn of the event loop.
  await nextTurn()
  for (const stream of streams) stream.destroy()
  return code
}

const onPipes = (handle: PipeHandle, sink: Sink): Child => ({
  exited: finish(handle, [handle.stdout, handle.stderr], sink, async () => (handle.terminate(), handle.waitForExit())),
  async write(chars) {
    if (chars !== CTRL_C)
      throw new Error("This command's stdin is closed, so it takes only Ctrl-C. To type, run it with tty: true.")
    if (!signalGroup(handle, "SIGINT")) handle.terminate()
  },
  stop: () => handle.terminate(),
})

const onTerminal = (handle: TerminalHandle, sink: Sink): Child => ({
  // Once a terminal's first process is gone, DSH no longer finds the children that ignore the hangup.
  exited: finish(handle, [handle.output], sink, async () => (signalGroup(handle, "SIGKILL"), handle.terminate())),
  write: (chars) => handle.write(chars),
  stop: () => void handle.terminate().catch(() => signalGroup(handle, "SIGKILL")),
})

export const startChild = async (
  subprocess: Services["subprocess"],
  { spec, tty }: Launch,
  sink: Sink,
): Promise<Child> =>
  tty
    ? onTerminal(await subprocess.spawnTerminal({ ...spec, rows: 24, cols: 80 }), sink)
    : onPipes(subprocess.spawn({ ...spec, stdio: { stdin: "ignore", stdout: "pipe", stderr: "pipe" } }), sink)

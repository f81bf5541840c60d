import { execFile } from "node:child_process"
import { promisify } from "node:util"
import type { Confined, Policy, Services } from "./host.ts"

const IGNORE_INTERRUPTS = ["/bin/sh", "-c", "trap '' INT QUIT; exec \"$@\"", "sh"]
const ENV = "/usr/bin/env"
/** A shell cannot do this for a signal that it inherited as ignored. */
const RESTORE_INTERRUPTS = "--default-signal=INT,QUIT"

let probe: Promise<boolean> | undefined
const canRestoreInterrupts = (): Promise<boolean> =>
  (probe ??= promisify(execFile)(ENV, [RESTORE_INTERRUPTS, "/bin/sh", "-c", ":"]).then(
    () => true,
    () => false,
  ))

/**
 * Puts a command in DSH's sandbox. Bubblewrap stays in the command's process group and kills the
 * command when it dies itself, so only what runs inside it may hear Ctrl-C.
 */
export async function confine(
  sandbox: Services["sandbox"],
  argv: ReadonlyArray<string>,
  policy: Policy,
): Promise<Confined> {
  const plain = await sandbox.confine(argv, policy)
  if (!plain.argv.includes("--die-with-parent") || !(await canRestoreInterrupts())) return plain
  const shielded = await sandbox.confine([ENV, RESTORE_INTERRUPTS, ...argv], policy)
  return { ...shielded, argv: [...IGNORE_INTERRUPTS, ...shielded.argv] }
}

import { randomUUID } from "node:crypto"
import { existsSync } from "node:fs"
import { chmod, lstat, rename, rm, rmdir, stat, writeFile } from "node:fs/promises"
import { dirname, join } from "node:path"
import { messageOf } from "../../../services/Errors.ts"
import type { FileSystem, Policy, Target } from "./host.ts"
import type { Step } from "./plan.ts"

/** From this size on, converting a file to text costs more than writing it. */
const LARGE_BYTES = 512 * 1024

export class PartlyApplied extends Error {}

interface Done {
  readonly path: string
  readonly undo: () => Promise<unknown>
  readonly finish?: () => Promise<unknown>
}

const scratchIn = (directory: string): string => join(directory, `.apply-patch-${randomUUID()}`)

const modeOf = async (file: string): Promise<number> => (await stat(file)).mode & 0o777

const missingAncestors = (file: string): Array<string> =>
  existsSync(dirname(file)) ? [] : [dirname(file), ...missingAncestors(dirname(file))]

/** What the umask, or a default ACL, gives a new file here. Node's call that reads the umask also clears it briefly. */
async function newFileMode(directory: string): Promise<number> {
  const probe = scratchIn(directory)
  await writeFile(probe, "", { flag: "wx" })
  return modeOf(probe).finally(() => rm(probe))
}

/**
 * Carries out every step or none. Gives each written file's new version.
 * Every change is one that the host's file system, and so its sandbox, has allowed.
 */
export const commit = async (
  fs: FileSystem,
  steps: ReadonlyArray<Step>,
  policy: Policy | undefined,
  signal: AbortSignal,
): Promise<Map<Step, string>> => {
  const done: Array<Done> = []
  const versions = new Map<Step, string>()

  /**
   * The host's file system can neither delete nor write bytes. It is asked to create an empty
   * neighbour of the file instead, which shows that its sandbox lets that directory change.
   */
  const withNeighbour = async (file: string, use: (neighbour: string) => Promise<void>): Promise<string> => {
    const neighbour = scratchIn(dirname(file))
    const target = await fs.resolve(neighbour, { cwd: dirname(file) })
    await fs.writeText(target, "", { kind: "createIfAbsent" }, signal, policy).catch((error: Error) => {
      throw Object.assign(error, { message: error.message.replace(neighbour, file) })
    })
    // This fails where the host's files are not this machine's.
    await lstat(neighbour)
    await use(neighbour).catch((error: unknown) => rm(neighbour, { force: true }).then(() => Promise.reject(error)))
    return neighbour
  }

  /** The same atomic replacement as the host's, without turning the file into a string and back. */
  const replaceBytes = async (
    target: Target,
    pieces: ReadonlyArray<Buffer>,
    expected: string,
  ): Promise<{ version: string }> => {
    const file = fs.processPath(target)
    await withNeighbour(file, async (draft) => {
      const { mode } = await stat(file)
      await writeFile(draft, pieces, { flush: true, signal })
      await chmod(draft, mode & 0o7777)
      if ((await fs.stat(target))?.version !== expected)
        throw new Error(`${target.displayPath} changed while it was being patched`)
      await rename(draft, file)
    })
    return { version: (await fs.stat(target))?.version ?? expected }
  }

  const write = async (step: Extract<Step, { kind: "write" }>): Promise<void> => {
    const { path, target, before, pieces, movedFrom } = step
    const file = fs.processPath(target)
    const made = before ? [] : missingAncestors(file)
    // A directory that now holds someone else's file stays.
    const removeMade = async (): Promise<void> => {
      for (const directory of made) await rmdir(directory).catch(() => {})
    }
    done.push({ path, undo: removeMade })
    const intent = before
      ? ({ kind: "replaceIfVersion", version: before.version } as const)
      : ({ kind: "createIfAbsent" } as const)
    const replacedMode = before && movedFrom ? await modeOf(file) : undefined
    // On Windows only the host's own write keeps a file's ACL.
    const isLarge =
      before !== undefined && before.bytes.length >= LARGE_BYTES && process.platform !== "win32" && existsSync(file)
    const { version } = await (isLarge
      ? replaceBytes(target, pieces, before.version)
      : fs.writeText(target, Buffer.concat(pieces).toString(), intent, signal, policy))
    versions.set(step, version)
    const restore = async (bytes: Buffer): Promise<void> => {
      const untouched = { kind: "replaceIfVersion", version: versions.get(step) ?? version } as const
      await fs.writeText(target, bytes.toString(), untouched, undefined, policy)
      if (replacedMode !== undefined) await chmod(file, replacedMode)
    }
    done.push({ path, undo: () => (before ? restore(before.bytes) : rm(file)) })
    if ((before && !movedFrom) || !existsSync(file)) return

    // The host makes a new file private, and gives a replaced one the mode that it had.
    const wanted = await (movedFrom ? modeOf(fs.processPath(movedFrom)) : newFileMode(dirname(file)))
    if (wanted === (await modeOf(file))) return
    await chmod(file, wanted)
    versions.set(step, (await fs.stat(target))?.version ?? version)
  }

  const remove = async ({ path, entry }: Extract<Step, { kind: "remove" }>): Promise<void> => {
    const aside = await withNeighbour(entry, (neighbour) => rename(entry, neighbour))
    done.push({ path, undo: () => rename(aside, entry), finish: () => rm(aside, { force: true }) })
  }

  try {
    for (const step of steps) await (step.kind === "write" ? write(step) : remove(step))
  } catch (error) {
    const stuck: Array<string> = []
    for (const { path, undo } of done.toReversed())
      await undo().catch((cause: unknown) => stuck.push(`${path} (${messageOf(cause)})`))
    if (stuck.length > 0)
      throw new PartlyApplied(`${messageOf(error)}. These changes could not be undone: ${stuck.join(", ")}`)
    throw error
  }
  for (const { finish } of done) await finish?.()
  return versions
}

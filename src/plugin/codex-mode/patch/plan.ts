import { isUtf8 } from "node:buffer"
import { basename, dirname, join, resolve } from "node:path"
import type { FileSystem, Target } from "./host.ts"
import { type Operation, PatchError } from "./parse.ts"
import { refuseRemovedPaths } from "./removedPaths.ts"
import { updated } from "./update.ts"

/** Under the longest string that Node can hold, which is what the host's write takes. */
const MAX_FILE_BYTES = 256 * 1024 * 1024

export interface Existing {
  readonly bytes: Buffer
  readonly version: string
}

export type Step =
  | {
      readonly kind: "write"
      readonly path: string
      readonly target: Target
      readonly pieces: ReadonlyArray<Buffer>
      readonly before: Existing | undefined
      /** The file whose permissions a moved file keeps. */
      readonly movedFrom?: Target
    }
  /** `entry` is the directory entry itself, so removing a link leaves what it points to. */
  | { readonly kind: "remove"; readonly path: string; readonly target: Target; readonly entry: string }

/** Reads and checks everything that a patch needs, and writes nothing. */
export const planPatch = async (
  fs: FileSystem,
  cwd: string,
  operations: ReadonlyArray<Operation>,
): Promise<Array<Step>> => {
  await refuseRemovedPaths(fs, cwd, operations)
  const claimed = new Set<string>()
  const claim = (key: string, path: string): void => {
    if (claimed.has(key)) throw new PatchError(`The patch has two operations on ${path}. Merge them into one.`)
    claimed.add(key)
  }

  const read = async (path: string): Promise<[Target, Existing | undefined]> => {
    const target = await fs.resolve(path, { cwd })
    const info = await fs.stat(target)
    if (info === undefined) return [target, undefined]
    if (info.type !== "file") throw new PatchError(`${path} is not a regular file.`)
    if ((info.size ?? 0) > MAX_FILE_BYTES)
      throw new PatchError(`${path} is larger than 256 MiB. Edit it with a command.`)
    const view = await fs.readBytes(target, undefined, MAX_FILE_BYTES)
    const bytes = Buffer.from(view.buffer, view.byteOffset, view.byteLength)
    if (!isUtf8(bytes)) throw new PatchError(`${path} is not UTF-8 text. Convert or delete it first.`)
    return [target, { bytes, version: info.version }]
  }

  const removal = async (path: string): Promise<Extract<Step, { kind: "remove" }>> => {
    const info = await fs.lstat(path, { cwd })
    if (info === undefined) throw new PatchError(`${path} does not exist.`)
    if (info.type === "directory") throw new PatchError(`${path} is a directory. Remove it with a command.`)
    const absolute = resolve(cwd, path)
    const entry = join(fs.processPath(await fs.resolve(dirname(absolute), { cwd })), basename(absolute))
    claim(entry, path)
    return { kind: "remove", path, entry, target: await fs.resolve(path, { cwd }) }
  }

  const steps: Array<Step> = []
  const write = (step: Omit<Extract<Step, { kind: "write" }>, "kind">): void => {
    claim(fs.processPath(step.target), step.path)
    steps.push({ kind: "write", ...step })
  }

  for (const operation of operations) {
    const { path } = operation
    if (operation.kind === "delete") {
      steps.push(await removal(path))
      continue
    }
    const [target, before] = await read(path)
    if (operation.kind === "add") {
      write({ path, target, before, pieces: [Buffer.from(operation.content)] })
      continue
    }
    if (before === undefined) throw new PatchError(`${path} does not exist. To create it, use '*** Add File'.`)
    const pieces = updated(before.bytes, path, operation.chunks)
    const [destination, overwritten] = operation.moveTo === undefined ? [target] : await read(operation.moveTo)
    if (operation.moveTo === undefined || destination.targetKey === target.targetKey) {
      write({ path, target, before, pieces })
    } else {
      write({ path: operation.moveTo, target: destination, before: overwritten, pieces, movedFrom: target })
      steps.push(await removal(path))
    }
  }
  return steps
}

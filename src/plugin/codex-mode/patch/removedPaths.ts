import { dirname, resolve } from "node:path"
import type { FileSystem } from "./host.ts"
import { type Operation, PatchError, pathsOf } from "./parse.ts"

const fromRoot = (path: string): Array<string> => (dirname(path) === path ? [] : [...fromRoot(dirname(path)), path])

/**
 * Every path is resolved before anything changes, so one that leads through a link which the patch
 * removes would still reach that link's target.
 */
export async function refuseRemovedPaths(
  fs: FileSystem,
  cwd: string,
  operations: ReadonlyArray<Operation>,
): Promise<void> {
  // A version holds the inode, so it identifies an entry however its path is spelt.
  const removers = new Map<string, Operation>()
  for (const operation of operations) {
    if (operation.kind !== "delete" && pathsOf(operation).length === 1) continue
    const info = await fs.lstat(operation.path, { cwd })
    if (info !== undefined && info.type !== "directory") removers.set(info.version, operation)
  }
  if (removers.size === 0) return

  for (const operation of operations) {
    for (const path of pathsOf(operation)) {
      const absolute = resolve(cwd, path)
      for (const part of fromRoot(absolute)) {
        const info = await fs.lstat(part, { cwd })
        if (info === undefined || (part === absolute && info.type === "file")) break
        const remover = removers.get(info.version)
        if (remover === undefined || remover === operation) continue
        throw new PatchError(
          `The patch removes ${remover.path} and also uses ${path}. Remove it in one patch, and do the rest in the next.`,
        )
      }
    }
  }
}

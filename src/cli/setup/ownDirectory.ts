import { existsSync, lstatSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { makeDirectory } from "../../layers/files.ts"

/** The home can be any directory, so a name in it proves nothing. Only what holds this file is replaced or removed. */
const MARK = ".made-by-agent-relay"

export const isOwn = (directory: string): boolean => existsSync(join(directory, MARK))

export const ensureOwnOrAbsent = (directory: string): void => {
  if (lstatSync(directory, { throwIfNoEntry: false }) === undefined || isOwn(directory)) return
  throw new Error(`The relay needs ${directory}, which it did not make. Move that away, or give another --home.`)
}

export const makeOwn = (directory: string): void => {
  ensureOwnOrAbsent(directory)
  makeDirectory(directory)
  writeFileSync(join(directory, MARK), "`agent-relay setup` and `agent-relay uninstall` may delete this directory.\n")
}

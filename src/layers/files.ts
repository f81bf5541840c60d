import { randomUUID } from "node:crypto"
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs"
import { dirname } from "node:path"
import { newToken } from "../programs/ids.ts"
import { parseToken } from "../services/Tokens.ts"

/** Readers see the whole text or none of it. The file is for its owner alone. */
const publish = (
  file: string,
  text: string | Uint8Array,
  flush: boolean,
  place: (draft: string, file: string) => void,
): void => {
  const draft = `${file}.${randomUUID()}.tmp`
  try {
    writeFileSync(draft, text, { mode: 0o600, flush })
    place(draft, file)
  } finally {
    rmSync(draft, { force: true })
  }
}

export const replaceFile = (file: string, text: string): void => publish(file, text, false, renameSync)

export const makeDirectory = (directory: string): void => void mkdirSync(directory, { recursive: true, mode: 0o700 })

/** Like `replaceFile`, for a file that is the user's: it reaches the disk, goes through a link and keeps its mode. */
export const saveFile = (file: string, content: string | Uint8Array): void => {
  const exists = existsSync(file)
  makeDirectory(dirname(file))
  publish(exists ? realpathSync(file) : file, content, true, (draft, target) => {
    if (exists) chmodSync(draft, statSync(target).mode)
    renameSync(draft, target)
  })
}

export const readToken = (file: string): string => parseToken(file, readFileSync(file))

/** Hosts that start together all get the text of whichever was first. */
export const ensureFile = (file: string, text: string): Buffer => {
  try {
    if (!existsSync(file)) publish(file, `${text}\n`, true, linkSync)
  } catch (error) {
    if (!existsSync(file)) throw error
  }
  return readFileSync(file)
}

export const ensureToken = (file: string): string => parseToken(file, ensureFile(file, newToken()))

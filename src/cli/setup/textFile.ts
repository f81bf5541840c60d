import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs"
import { accessSync, constants, lstatSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { messageOf } from "../../services/Errors.ts"

const BOM = "\uFEFF"

/** The exact text, with its BOM and line ends, or `undefined` if there is no such file. */
export const readText = (file: string): string | undefined => {
  if (!existsSync(file)) return undefined
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(file))
  } catch (error) {
    throw new Error(`Cannot read ${file} as UTF-8 text: ${messageOf(error)}. Fix the file, and try again.`)
  }
}

export const withoutBom = (text: string): string => (text.startsWith(BOM) ? text.slice(1) : text)

/** Gives `text` the BOM of `original`, and its line ends if those are all CRLF. */
export const styledLike = (original: string, text: string): string => {
  const crlf = original.includes("\r\n") && !/(?<!\r)\n/.test(original)
  return (original.startsWith(BOM) ? BOM : "") + (crlf ? text.replace(/\r?\n/g, "\r\n") : text)
}

export const makeDirectory = (directory: string): void => void mkdirSync(directory, { recursive: true, mode: 0o700 })

/** A rename would replace a read-only file or a broken link, and so overrule whoever manages it. */
export const ensureEditable = (file: string): void => {
  try {
    if (lstatSync(file, { throwIfNoEntry: false })) accessSync(file, constants.W_OK)
  } catch (error) {
    throw new Error(`Cannot write ${file} (${messageOf(error)}). Make it writable, or edit it as docs/setup.md shows.`)
  }
}

/** Atomic. It writes through a link and keeps the mode; a new file is for its owner alone. */
export const writeFile = (file: string, content: string | Uint8Array): void => {
  const target = existsSync(file) ? realpathSync(file) : file
  const draft = `${target}.${process.pid}.tmp`
  makeDirectory(dirname(target))
  try {
    writeFileSync(draft, content, { mode: 0o600, flush: true })
    if (existsSync(target)) chmodSync(draft, statSync(target).mode)
    renameSync(draft, target)
  } finally {
    rmSync(draft, { force: true })
  }
}

import { accessSync, constants, existsSync, lstatSync, readFileSync } from "node:fs"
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

/** A rename would replace a read-only file or a broken link, and so overrule whoever manages it. */
export const ensureEditable = (file: string): void => {
  try {
    if (lstatSync(file, { throwIfNoEntry: false })) accessSync(file, constants.W_OK)
  } catch (error) {
    throw new Error(`Cannot write ${file} (${messageOf(error)}). Make it writable, or edit it as docs/setup.md shows.`)
  }
}

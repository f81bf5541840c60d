import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import { PACKAGE_NAME } from "../services/version.ts"

/** A file of this package, wherever it is installed. */
export const packageFile = (...path: ReadonlyArray<string>): string =>
  join(dirname(createRequire(import.meta.url).resolve(`${PACKAGE_NAME}/package.json`)), ...path)

/** Inside a desktop build of DSH, `process.execPath` is Electron, which needs telling to act as Node. */
export const nodeEnv: Readonly<Record<string, string>> =
  "electron" in process.versions ? { ELECTRON_RUN_AS_NODE: "1" } : {}

export const shellQuote = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`

import * as Cause from "effect/Cause"
import * as Logger from "effect/Logger"
import { appendFileSync, renameSync, statSync } from "node:fs"
import { join } from "node:path"
import { messageOf } from "../services/Errors.ts"
import { LOG_FILE } from "./home.ts"

const MAX_LOG_BYTES = 1024 * 1024
const MAX_ENTRY_LENGTH = 8000

/** One line for each entry, so that text from elsewhere can neither forge an entry nor drive a terminal. */
export const logLine: Logger.Logger<unknown, string> = Logger.make(({ date, logLevel, message, cause }) => {
  const parts = [message].flat().map(messageOf)
  if (cause.reasons.length > 0) parts.push(Cause.pretty(cause))
  const text = parts
    .join(" ")
    .slice(0, MAX_ENTRY_LENGTH)
    .replace(/\p{Cc}+/gu, " ")
  return `${date.toISOString()} ${logLevel.toUpperCase()} ${text}\n`
})

/** Appends to `relay.log`, which keeps one older file. A log that cannot be written stops nothing. */
export const fileLogger = (home: string): Logger.Logger<unknown, void> => {
  const file = join(home, LOG_FILE)
  return Logger.map(logLine, (line) => {
    try {
      const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0
      if (size + line.length > MAX_LOG_BYTES) renameSync(file, `${file}.1`)
      appendFileSync(file, line, { mode: 0o600 })
    } catch {}
  })
}

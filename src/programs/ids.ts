import { hash, randomBytes, randomUUID } from "node:crypto"
import { ATTEMPT_PREFIX } from "../services/Harness.ts"

/** Tokens are looked up by this hash, so the time that a lookup takes says nothing about any token. */
export const digest = (text: string): string => hash("sha256", text)

export const newToken = (): string => randomBytes(32).toString("hex")

export const newAttemptId = (): string => `${ATTEMPT_PREFIX}${randomUUID()}`

/** The same parts give the same id, so that the journal's one index on ids also de-duplicates. */
export const messageId = (...parts: ReadonlyArray<string | number>): string =>
  `m${digest(parts.join("\n")).slice(0, 20)}`

/** For a send with no request id. Ids that start with the time keep the index's writes on one page. */
export const freshMessageId = (now: number): string => {
  const random = randomUUID()
  return `t${now.toString(36)}${random.slice(-12)}`
}

/** The batch in which a wait takes a task's outcome or question. It is the same for every wait, so a retry replays it. */
export const waitBatchOf = (reportId: string): string => `wait-${reportId}`

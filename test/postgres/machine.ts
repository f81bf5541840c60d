import { writeFileSync } from "node:fs"
import { join } from "node:path"
import type { MessageHeader } from "../../src/index.ts"
import { type Caller, tokenOf } from "../support/callers.ts"
import { scratchDir, serve } from "../support/cleanup.ts"

export function homeNamed(name: string): string {
  const home = scratchDir()
  writeFileSync(join(home, "machine"), `\ufeff${name}\r\n`)
  return home
}

export const holding = (...ids: string[]) => ids.map((id) => ({ id, token: tokenOf(id) }))

/** `agent-relay serve` as a machine of that name, with these external members. */
export const machine = (journalUrl: string, name: string, ...ids: string[]) =>
  serve({ journalUrl, home: homeNamed(name), externalMembers: holding(...ids) })

export const send = (from: Caller, to: string, body: string, more: object = {}) =>
  from("send", { to, body, ...more }) as Promise<MessageHeader>

export const bodies = async (reader: Caller, params: object = {}) =>
  (await reader("inbox", params)).messages.map(({ body }) => body)

import { chmodSync, existsSync, statSync } from "node:fs"
import { join } from "node:path"
import { readToken, saveFile } from "../../layers/files.ts"
import { absolute } from "../../layers/home.ts"
import { fold } from "../../programs/names.ts"
import { newToken } from "../../programs/ids.ts"
import type { RelayConfig } from "../../services/Config.ts"
import { DEFAULT_CODEX_MEMBER } from "../../services/Member.ts"
import { type ClientName, clientNames } from "./clients.ts"
import { type Plan, step } from "./plan.ts"
import { EXPRESSION } from "./yaml.ts"

export const codexMemberOf = (config: RelayConfig): string => config.codexMember ?? DEFAULT_CODEX_MEMBER

export const clientMembers = (config: RelayConfig): ReadonlyArray<ClientName> =>
  clientNames.filter((name) => config.externalMembers?.some(({ id }) => id === name))

export const isPrivate = (path: string): boolean => (statSync(path).mode & 0o077) === 0

export interface Membership {
  readonly tokenFile: string
  /** The entry that `externalMembers` still lacks. */
  readonly missing: ReadonlyArray<{ readonly id: string; readonly tokenFile: string }>
  readonly plan: Plan
}

/** A listed member keeps its token. One that is written out in the configuration is copied to a file. */
export const membership = (home: string, config: RelayConfig, id: string): Membership => {
  const listed = config.externalMembers?.find((member) => fold(member.id) === fold(id))
  if ((listed?.token ?? listed?.tokenFile)?.startsWith(EXPRESSION)) {
    throw new Error(`The token of ${id} comes from a !!js expression. Give that member a tokenFile with a plain path.`)
  }
  const tokenFile = absolute(listed?.tokenFile ?? join(home, "members", `${id}.token`))
  const present = existsSync(tokenFile) ? readToken(tokenFile) : undefined
  const token = listed?.token ?? present ?? newToken()
  const write = step(`Write the token of ${id} to ${tokenFile}`, () => saveFile(tokenFile, `${token}\n`))
  const protect = step(`Make ${tokenFile} private`, () => chmodSync(tokenFile, 0o600))
  return {
    tokenFile,
    missing: listed ? [] : [{ id, tokenFile }],
    plan: [...(token === present ? [] : [write]), ...(present && !isPrivate(tokenFile) ? [protect] : [])],
  }
}

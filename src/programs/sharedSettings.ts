import type { Settings } from "../services/Config.ts"
import { fold } from "./names.ts"
import { digest } from "./ids.ts"

const keys = [
  ...(["bridgePort", "codexMember", "codexProxy", "codexAttach", "codexListen", "codexManaged", "codexHome"] as const),
  ...(["allowSessionCreation", "maxSpawnedMembers", "maxBodyBytes", "maxQueuedPerMember", "maxHops"] as const),
  "approvalTimeoutMs" as const,
]

export const fingerprint = (value: string): string => digest(value).slice(0, 8)

export const externalMemberKey = (id: string): string => `externalMembers.${fold(id)}`

/** What hosts that share a home compare. A host that does not list a member has no opinion on it. */
export const sharedSettings = (settings: Settings["Service"]): Record<string, string> =>
  Object.fromEntries(
    [
      ...keys.map((key) => [key, String(settings[key] || "")] as const),
      ...settings.externalMembers.map(({ id, tokenHash }) => [externalMemberKey(id), tokenHash] as const),
    ].map(([key, value]) => [key, fingerprint(value)]),
  )

import * as Effect from "effect/Effect"
import { print } from "../output.ts"
import { clientNames } from "./clients.ts"
import { backupDirectory, removeFrom } from "./edits.ts"
import { removeCopies } from "./ownCopy.ts"
import { attempt, carryOut, type Plan } from "./plan.ts"
import { patchOf, profilesWithRelay, removeBundle } from "./profile.ts"
import { clientServers, codexServers } from "./serverEntry.ts"
import { type Places, type Site, surveyed } from "./site.ts"
import { unlinkSkill } from "./skill.ts"

/** The rows go before their bundle and the copies last, so nothing ever points at what is gone. */
const planUninstall = (site: Site, only: string | undefined): Plan => {
  const { home } = site
  const installed = profilesWithRelay()
  const profiles = new Set(only === undefined ? [site.profile, ...installed] : [only])
  const fromProfiles = [...profiles].flatMap((profile) => [
    ...removeFrom(home, patchOf(profile), "Remove the relay's rows from"),
    ...removeBundle(profile),
  ])
  if (installed.some((profile) => !profiles.has(profile))) return fromProfiles
  return [
    ...[codexServers(), ...clientNames.map(clientServers)].flatMap((list) =>
      removeFrom(home, list, "Remove the MCP server from"),
    ),
    ...fromProfiles,
    ...unlinkSkill(site),
    ...removeCopies(home),
  ]
}

export const uninstall = Effect.fnUntraced(function* (options: Places & { readonly dryRun: boolean }) {
  const site = yield* surveyed(options)
  const plan = yield* attempt(() => planUninstall(site, options.profile))
  yield* carryOut(plan, options.dryRun)
  if (options.dryRun || plan.length === 0) return
  print(
    `\nThe journal and tokens stay in ${site.home}, and the edited files' backups in ${backupDirectory(site.home)}.`,
  )
  print("Restart DSH and Codex, and stop `agent-relay serve` if it runs.")
})

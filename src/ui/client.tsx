import type { ClientContext } from "./dsh.ts"
import { addRelayTab } from "./relayTab.tsx"
import { addSubagentSettings } from "./settings/SubagentSettings.tsx"
import { adoptStyles } from "./styles/adopt.ts"

export const inject = ["slots"]

/** The package's one client module. Either of the bundle's rows has DSH load it, so each part checks for its own. */
export function apply(ctx: ClientContext): void {
  ctx.effect(adoptStyles)
  addRelayTab(ctx)
  addSubagentSettings(ctx)
}

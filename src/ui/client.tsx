import type { ClientContext } from "./dsh.ts"
import { addRelayTab } from "./relayTab.tsx"
import { adoptStyles } from "./styles/adopt.ts"

export const inject = ["slots"]

/** The package's one client module. DSH loads it for any of the package's rows, so each part checks for its own. */
export function apply(ctx: ClientContext): void {
  ctx.effect(adoptStyles)
  addRelayTab(ctx)
}

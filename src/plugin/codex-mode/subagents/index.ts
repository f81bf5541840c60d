import type { DshContext } from "../../dsh.ts"
import { keepChoices } from "./children.ts"
import { hostOf } from "./host.ts"
import { loadClientModule, servePage } from "./page.ts"
import { registerTools } from "./tools.ts"

/** Host-wide, because a typed child may run in any preset. */
export const addSubagentTypes = (ctx: DshContext): void => {
  const host = hostOf(ctx)
  keepChoices(host)
  servePage(ctx)
  host.inject(["webServer", "loader"], loadClientModule)
}

export const addSubagentTools = (ctx: DshContext): void => registerTools(hostOf(ctx))

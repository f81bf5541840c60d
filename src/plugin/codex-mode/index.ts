import type { DshContext } from "../dsh.ts"
import { endCommandsOnUnload } from "./exec/index.ts"
import { addWriteFallback } from "./patch/index.ts"
import { publishPresets } from "./presets/index.ts"
import { addRoutes } from "./routes/index.ts"
import { addSubagentTypes } from "./subagents/index.ts"

export const name = "codex-mode"

/** The bundle's row: what Codex mode adds to the host as a whole. */
export function apply(ctx: DshContext, config?: { readonly routes?: unknown } | null): void {
  addWriteFallback(ctx)
  endCommandsOnUnload(ctx)
  publishPresets(ctx)
  addRoutes(ctx, config?.routes)
  addSubagentTypes(ctx)
}

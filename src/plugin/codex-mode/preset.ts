import type { DshContext } from "../dsh.ts"
import { addExecTools } from "./exec/index.ts"
import { holdGoalRounds } from "./goals/index.ts"
import { addViewImage } from "./image/index.ts"
import { addApplyPatch } from "./patch/index.ts"
import { addSubagentTools } from "./subagents/index.ts"

export const name = "codex-tools"
export const inject = ["tools", "agents", "sessions"]

/** The row inside each of the two presets: what their sessions get. */
export function apply(ctx: DshContext): void {
  addExecTools(ctx)
  addApplyPatch(ctx)
  addViewImage(ctx)
  addSubagentTools(ctx)
  holdGoalRounds(ctx)
}

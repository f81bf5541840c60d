import type { DshContext } from "../../dsh.ts"

export const addSubagentTypes = (_ctx: DshContext): void => {}

export const addSubagentTools = (_ctx: DshContext): void => {}

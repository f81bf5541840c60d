import type { DshContext } from "../../dsh.ts"

export const addExecTools = (_ctx: DshContext): void => {}

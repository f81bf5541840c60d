import type { DshContext } from "../../dsh.ts"

export const addApplyPatch = (_ctx: DshContext): void => {}

export const addWriteFallback = (_ctx: DshContext): void => {}

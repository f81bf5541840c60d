import type { DshContext } from "../../dsh.ts"

export const addViewImage = (_ctx: DshContext): void => {}

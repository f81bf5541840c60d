import type { DshContext } from "../../dsh.ts"

export const addRoutes = (_ctx: DshContext): void => {}

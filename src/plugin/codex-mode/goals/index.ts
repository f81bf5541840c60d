import type { DshContext } from "../../dsh.ts"

export const holdGoalRounds = (_ctx: DshContext): void => {}

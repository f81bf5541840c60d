import type { DshContext } from "./dsh.ts"
import type { Runtime } from "./runtime.ts"

export const mountDashboard = (_ctx: DshContext, _runtime: Runtime): void => {}

import type { DshContext } from "../../dsh.ts"
import { reportFailure } from "../hostModules.ts"

/** Offers each configured route as a model provider. */
export function addRoutes(ctx: DshContext, routes: unknown): void {
  if (routes === undefined || routes === null) return
  // DSH awaits the promise, so the routes are there before a session can ask for one.
  ctx.inject(["llm", "loader"], (ready) =>
    import("./register.ts")
      .then(({ registerRoutes }) => registerRoutes(ready, routes))
      .catch(reportFailure("no route is offered; check `routes`, which maps provider ids to their settings")),
  )
}

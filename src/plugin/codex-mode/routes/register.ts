import * as Schema from "effect/Schema"
import type { DshContext } from "../../dsh.ts"
import { reportFailure } from "../hostModules.ts"
import { withFreeformPatch } from "./freeform.ts"
import { loadAdapter } from "./host.ts"
import { profileOf } from "./profile.ts"

const decodeRoutes = Schema.decodeUnknownSync(Schema.Record(Schema.String, Schema.Unknown))

/** A bad route is reported, and costs only itself. */
export async function registerRoutes(ctx: DshContext, routes: unknown): Promise<void> {
  const { catalog, register } = await loadAdapter(ctx)
  for (const [id, route] of Object.entries(decodeRoutes(routes))) {
    try {
      const { profile, isFreeform } = profileOf(route, catalog)
      register(id, profile, (provider) => withFreeformPatch(provider, isFreeform))
    } catch (error) {
      reportFailure(`routes.${id} is not offered`)(error)
    }
  }
}

import { messageOf } from "../../services/Errors.ts"
import type { DshContext } from "../dsh.ts"

interface Lookup<Services> {
  readonly service: <K extends keyof Services>(ctx: object, name: K) => Services[K] | undefined
  readonly required: <K extends keyof Services & string>(ctx: object, name: K) => Services[K]
}

/** DSH's services by name, with the types that a feature declares for them. */
export function servicesOf<Services>(feature: string): Lookup<Services> {
  const service: Lookup<Services>["service"] = (ctx, name) =>
    (ctx as { get<K extends keyof Services>(name: K): Services[K] | undefined }).get(name)
  return {
    service,
    required(ctx, name) {
      const found = service(ctx, name)
      if (found !== undefined) return found
      throw new Error(`${feature} needs DSH's ${name} service, which this profile lacks. Ask the user to enable it.`)
    },
  }
}

/** Imports the host's own copy of a package, through its loader: a linked checkout cannot resolve one by itself. */
export async function importFromHost<Module>(ctx: DshContext, name: string): Promise<Module> {
  // The loader resolves from its caller's directory, and only the root's is the profile.
  const { root } = ctx as DshContext & { readonly root: DshContext }
  const { required } = servicesOf<{ loader: { import(name: string): Promise<Module> } }>(`Importing ${name}`)
  return required(root, "loader").import(name)
}

/** DSH's own logger prints nowhere. */
export const reportFailure = (what: string) => (error: unknown) =>
  console.error(`codex-mode: ${what}: ${messageOf(error)}`)

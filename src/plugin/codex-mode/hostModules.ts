import type { DshContext } from "../dsh.ts"

/** DSH's services by name, with the types that a feature declares for them. */
export const servicesOf = <Services>(ctx: DshContext) =>
  ctx as unknown as { get<K extends keyof Services>(name: K): Services[K] | undefined }

/** Imports the host's own copy of a package, through its loader: a linked checkout cannot resolve one by itself. */
export async function importFromHost<Module>(ctx: DshContext, name: string): Promise<Module> {
  // The loader resolves from its caller's directory, and only the root's is the profile.
  const { root } = ctx as DshContext & { readonly root: DshContext }
  const loader = servicesOf<{ loader: { import(name: string): Promise<Module> } }>(root).get("loader")
  if (loader === undefined) throw new Error(`This DSH has no module loader to import ${name} with.`)
  return loader.import(name)
}

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

/** DSH's own logger prints nowhere. */
export const reportFailure = (what: string) => (error: unknown) =>
  console.error(`codex-mode: ${what}: ${reasonOf(error)}`)

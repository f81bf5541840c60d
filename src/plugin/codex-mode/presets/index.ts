import { fileURLToPath } from "node:url"
import type { DshContext } from "../../dsh.ts"
import { reportFailure } from "../hostModules.ts"
import { type InspectRegistry, type PresetDirectories, service } from "./host.ts"

const packagedPresets = () =>
  fileURLToPath(new URL("presets", import.meta.resolve("dsh-agent-relay-plugin/package.json")))

const sharing = new WeakSet<object>()

/**
 * Each creative preset registers the same inspect providers, and on DSH 0.1 the second to do so loses all its tools.
 * This is never undone: a mounted preset outlives the row, and the official one may mount after it.
 */
function shareInspectProviders(registry: InspectRegistry): void {
  // A service is a new proxy at each look-up, and so is a method read from it.
  if (sharing.has(Object.getOwnPropertyDescriptor(registry, "register")?.value)) return
  const register = registry.register.bind(registry)
  const registerOnce: InspectRegistry["register"] = (provider) => {
    const { id, description } = provider.manifest
    const present = registry
      .list()
      .some((other) => other.platform === "host" && other.id === id && other.description === description)
    return present ? () => {} : register(provider)
  }
  sharing.add(registerOnce)
  registry.register = registerOnce
}

/** The package's directory goes last, so a user's preset of the same name wins. */
function addDirectory(ctx: DshContext, { roots }: PresetDirectories): void {
  const root = { path: packagedPresets(), trust: "system" } as const
  ctx.effect(() => {
    roots.push(root)
    return () => void roots.splice(roots.indexOf(root), 1)
  })
  ctx.inject(["cordisInspect"], (ready) => {
    const registry = service(ready, "cordisInspect")
    if (registry) shareInspectProviders(registry)
  })
}

/** Offers both presets for as long as the row is on. Nothing is written, so there is no edit to overwrite. */
export function publishPresets(ctx: DshContext): void {
  ctx.inject(["agentPresets"], (ready) => {
    const presets = service(ready, "agentPresets")
    if (presets === undefined) return
    if ("roots" in presets) return addDirectory(ready, presets)
    ready.effect(() => {
      const registered = import("./registered.ts")
        .then(({ registerPresets }) => registerPresets(ready, presets, packagedPresets()))
        .catch(reportFailure("the presets are not offered"))
      return async () => (await registered)?.()
    })
  })
}

import { fileURLToPath } from "node:url"
import type { DshContext } from "../../dsh.ts"

export const publishPresets = (ctx: DshContext): void => {
  ctx.inject(["agentPresets"], (ready) => {
    const { roots } = (ready as unknown as { agentPresets: { roots: Array<object> } }).agentPresets
    const manifest = import.meta.resolve("dsh-agent-relay-plugin/package.json")
    const root = { path: fileURLToPath(new URL("presets", manifest)), trust: "system" }
    ready.effect(() => {
      roots.push(root)
      return () => void roots.splice(roots.indexOf(root), 1)
    })
  })
}

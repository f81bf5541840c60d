import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { dshFiles } from "../../test/support/hosts/dshFiles.ts"
import { codexApplies } from "../../test/support/hosts/patchOracle.ts"
import { builtFile } from "../../test/support/hosts/paths.ts"
import type { Figure, Row } from "../figure.ts"
import { interleave, medians } from "../rounds.ts"
import { withScratchDir } from "../scratch.ts"

interface Tool {
  name: string
  execute(args: object, execution: object): Promise<string>
}

const line = (number: number) => `  const value${number} = compute(${number}, "some text")`

/** The built tool on DSH's real sandboxed file system. It syncs what it writes; Codex does not. */
export const patch: Row = () =>
  withScratchDir(async (dir) => {
    const { ctx, execution } = await dshFiles({ mode: "workspace-write", workspaceRoot: dir })
    const tools: Tool[] = []
    ctx.provide("tools", { register: (tool: Tool) => tools.push(tool), get: () => undefined })
    ;(await import(pathToFileURL(builtFile("codex-tools.mjs")).href)).apply(ctx)
    const tool = tools.find(({ name }) => name === "apply_patch")
    if (tool === undefined) throw new Error("the preset has no apply_patch")

    const figures: Figure[] = []
    for (const lines of [100, 1_000_000]) {
      const content = Array.from({ length: lines }, (_, number) => `${line(number)}\n`).join("")
      const samples = await interleave(
        async (side) => {
          const at = Math.floor(Math.random() * (lines - 1))
          const input = `*** Begin Patch\n*** Update File: f\n@@\n ${line(at)}\n-${line(at + 1)}\n+changed\n*** End Patch`
          writeFileSync(join(dir, "f"), content, { flush: true })
          const startedAt = performance.now()
          if (side === "relay") await tool.execute({ input }, execution)
          else if (!codexApplies(dir, dir, input).ok) throw new Error("Codex refused the patch")
          return performance.now() - startedAt
        },
        lines > 1000 ? { rounds: 7 } : { rounds: 51, warmUps: 10 },
      )
      const name = `apply_patch, ${lines.toLocaleString("en")} lines (baseline: the Codex binary)`
      figures.push({ name, unit: "ms", ...medians(samples, (ms) => ms), target: { atMost: 0.5 } })
    }
    return figures
  })

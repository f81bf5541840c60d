import * as Predicate from "effect/Predicate"
import type { DshContext } from "../../dsh.ts"
import { applyPatchText } from "./applyPatch.ts"
import { patchHost } from "./host.ts"
import { installWriteFallback } from "./writeFallback.ts"

export { applyPatchText }

const description = `Edits files, and is the preferred way to. The whole patch applies, or none of it. Paths are relative to the working directory.

*** Begin Patch
*** Add File: new.txt
+every line starts with a plus
*** Update File: src/app.py
*** Move to: src/main.py
@@ def greet():
 context line
-old line
+new line
*** Delete File: old.txt
*** End Patch

"Move to" is optional. Give chunks in the file's order, each with about three lines of context; the text after @@ is a line above the change.`

export const addApplyPatch = (ctx: DshContext): void => {
  ctx.tools.register({
    name: "apply_patch",
    description,
    parameters: {
      type: "object",
      properties: { input: { type: "string", description: "The whole patch" } },
      required: ["input"],
    },
    output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text: String(text) }] },
    execute: async (args, execution) => {
      if (!Predicate.hasProperty(args, "input") || typeof args.input !== "string")
        throw new Error("Give the patch as the string `input`.")
      const startedAt = performance.now()
      const output = await applyPatchText(ctx, execution, args.input)
      return `Exit code: 0\nWall time: ${Math.round((performance.now() - startedAt) / 100) / 10} seconds\nOutput:\n${output}`
    },
  })
}

export const addWriteFallback = (ctx: DshContext): void => {
  ctx.inject(["fs"], (scoped) => {
    const fs = patchHost(scoped).get("fs")
    if (fs?.internals !== undefined) scoped.effect(() => installWriteFallback(fs))
  })
}

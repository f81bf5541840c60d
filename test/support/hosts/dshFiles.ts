import { realpathSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { hostInstallDir } from "./paths.ts"

/** DSH's real sandboxed file system, in this process, as a context that `apply_patch` can run on. */
export async function dshFiles(policy: { mode: string; workspaceRoot: string }, approval?: object) {
  const require = createRequire(realpathSync(join(hostInstallDir, "node_modules/@deepseek-ai/dsh/package.json")))
  const load = (name: string) => import(pathToFileURL(require.resolve(`@deepseek-ai/${name}`)).href)
  const [{ Context }, sandboxed] = await Promise.all([load("cordis"), load("dsh-fs-sandbox")])
  const ctx = new Context()
  ctx.provide("sandboxPolicy", { defaultMode: policy.mode, resolve: () => policy })
  if (approval) ctx.provide("approval", approval)
  await ctx.plugin(sandboxed.default, { cwd: policy.workspaceRoot })
  const execution = {
    agent: { id: "session", session: { header: { id: "session" } } },
    signal: new AbortController().signal,
  }
  return { ctx, execution }
}

import { createDshHome, type DshHost } from "./hosts/dsh.ts"
import { projectRoot } from "./hosts/paths.ts"
import { dshModelFor, makeScript, type Script } from "./script.ts"

export type RealCodexMode = Awaited<ReturnType<typeof realCodexMode>>

export const codexModeRow = (config: object = {}) => ({ id: "codex-mode", disabled: false, config })

interface Options {
  script?: Script
  /** The linked checkout, unless a tarball is given. */
  bundle?: string
  config?: object
  /** More rows for the profile's patch layer. */
  rows?: readonly object[]
  env?: Record<string, string>
}

/** Real DSH with Codex mode enabled and the relay off. */
export async function realCodexMode(options: Options = {}) {
  const { script = makeScript(), bundle = projectRoot, config, rows = [], env = {} } = options
  const model = await dshModelFor(script)
  const home = await createDshHome()
  let host: DshHost
  const boot = async () => void (host = await home.boot({ modelUrl: model.url, env }))
  const close = async () => {
    await host?.stop("SIGKILL")
    await model.stop()
    await home.remove()
  }
  try {
    await home.addBundle(bundle)
    await home.writePatch([codexModeRow(config), ...rows])
    await boot()
  } catch (error) {
    await close()
    throw error
  }

  return {
    script,
    model,
    home,
    cwd: home.workdir,
    host: () => host,
    /** A new session, in the preset `codex` unless another is named. */
    async open(title: string, session?: Parameters<DshHost["createSession"]>[0]) {
      const sessionId = await host.createSession({ agentPreset: "codex", ...session })
      await host.rpc("session.rename", { sessionId, title })
      return {
        nativeId: sessionId,
        prompt: (text: string) => host.prompt(sessionId, text),
        steer: (text: string) => host.prompt(sessionId, text, "steer"),
        chat: (text: string) => host.chat(sessionId, text),
        stop: () => host.rpc("session.cancel", { sessionId }),
        archive: () => host.rpc("workspace.archiveSession", { sessionId }),
        events: () => host.events(sessionId),
      }
    },
    /** Has a session's model call one tool, and gives the result that the model saw. */
    async callTool({ nativeId }: { nativeId: string }, tool: string, args: object = {}) {
      const { mark, result } = script.call(tool, args)
      const { reason } = await host.chat(nativeId, mark)
      if (reason.error) throw new Error(`The turn that called ${tool} failed: ${reason.error.message}`)
      return result
    },
    async restart(signal: NodeJS.Signals = "SIGTERM", meanwhile?: () => Promise<unknown>) {
      await host.stop(signal)
      await meanwhile?.()
      await boot()
    },
    close,
  }
}

import { join } from "node:path"
import { historyOf } from "../../src/testing/FakeDsh.ts"
import { externalMembers, homeCallers } from "./callers.ts"
import { createDshHome, type DshHost } from "./hosts/dsh.ts"
import { projectRoot } from "./hosts/paths.ts"
import { dshModelFor, makeScript, type Script } from "./script.ts"
import type { Conversation } from "./stages.ts"

export type RealDsh = Awaited<ReturnType<typeof realDsh>>

export const relayRow = (config: object) => ({
  id: "agent-relay",
  disabled: false,
  config: { bridgePort: 0, externalMembers, ...config },
})

export interface RealDshOptions {
  script?: Script
  bundle?: string
  /** More rows for the profile's patch layer. */
  rows?: object[]
  env?: Record<string, string | undefined>
}

/** Real DSH with the relay enabled. The bundle is the linked checkout, unless a tarball is given. */
export async function realDsh(
  config: object = {},
  { script = makeScript(), bundle = projectRoot, rows = [], env }: RealDshOptions = {},
) {
  const model = await dshModelFor(script)
  const home = await createDshHome()
  await home.addBundle(bundle)
  await home.writePatch([relayRow(config), ...rows])
  const relayHome = "home" in config ? String(config.home) : join(home.dshHome, "agent-relay")
  const relay = homeCallers(relayHome)
  const booted: DshHost[] = []
  const boot = async (profile?: string) =>
    booted[booted.push(await home.boot({ modelUrl: model.url, profile, env })) - 1] as DshHost
  const close = async () => {
    await Promise.all(booted.map((each) => each.stop("SIGKILL")))
    await model.stop()
    await home.remove()
  }
  let host = await boot().catch((error) => close().then(() => Promise.reject(error)))

  const conversation = (sessionId: string): Conversation => ({
    nativeId: sessionId,
    prompt: (text) => host.prompt(sessionId, text),
    steer: (text) => host.prompt(sessionId, text, "steer"),
    stop: () => host.rpc("session.cancel", { sessionId }),
    archive: () => host.rpc("workspace.archiveSession", { sessionId }),
    history: async () => historyOf(await host.events(sessionId)),
  })

  return {
    ...relay,
    harness: "dsh" as const,
    script,
    model,
    home,
    relayHome,
    cwd: home.workdir,
    host: () => host,
    boot,
    conversation,
    async open(title: string, options?: Parameters<DshHost["createSession"]>[0]) {
      const sessionId = await host.createSession(options)
      await host.rpc("session.rename", { sessionId, title })
      return conversation(sessionId)
    },
    /** Has a session's model call one tool, and gives the result that the model saw. */
    async callTool({ nativeId }: Conversation, tool: string, args: object = {}) {
      const { mark, result } = script.call(tool, args)
      await host.chat(nativeId, mark)
      return result
    },
    async restart(signal: NodeJS.Signals, meanwhile?: () => Promise<unknown>, expecting = { relay: true }) {
      await host.stop(signal)
      await meanwhile?.()
      host = await boot()
      if (expecting.relay) await relay.listening()
    },
    close,
  }
}

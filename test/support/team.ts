import type { RealCodexOptions } from "./realCodex.ts"
import { realCodex } from "./realCodex.ts"
import { realDsh } from "./realDsh.ts"
import { makeScript } from "./script.ts"

export type Team = Awaited<ReturnType<typeof realTeam>>

/** Real DSH with the relay, and a real Codex daemon that it has joined. One script drives both models. */
export async function realTeam(
  config: object = {},
  { script = makeScript(), rows, ...options }: RealCodexOptions & { rows?: object[] } = {},
) {
  const codex = await realCodex({ script, usersEntry: "http", ...options })
  await codex.startServer()
  const { bridgePort, codexHome, codexCwd } = codex.relayConfig
  const dsh = await realDsh({ bridgePort, codexHome, codexCwd, ...config }, { script, rows })
  await dsh.listening()
  await dsh.codexIs("connected")

  async function thread(title: string, params: object = {}) {
    const opened = await codex.open(title, params)
    await codex.toolsReady(opened.nativeId)
    return {
      ...opened,
      id: (await dsh.member(opened.nativeId)).id,
      call: (tool: string, args: object) => codex.callTool(opened, tool, args),
    }
  }
  async function session(title: string, options?: Parameters<typeof dsh.open>[1]) {
    const opened = await dsh.open(title, options)
    return {
      ...opened,
      id: (await dsh.member(opened.nativeId)).id,
      call: (tool: string, args: object) => dsh.callTool(opened, tool, args),
    }
  }
  return { script, dsh, codex, thread, session, close: () => dsh.close().finally(codex.close) }
}

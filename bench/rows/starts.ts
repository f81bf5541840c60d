import { runChild } from "../../test/support/hosts/child.ts"
import { builtFile } from "../../test/support/hosts/paths.ts"
import { realDsh, relayRow } from "../../test/support/realDsh.ts"
import type { Row } from "../figure.ts"
import { interleave, medians, timed } from "../rounds.ts"
import { withScratchDir } from "../scratch.ts"
import { homesIn, withRelay } from "../servers.ts"
import { rssMiB } from "../usage.ts"

const TASK_STILL_OPEN = 4

export async function runNode(args: string[], dir: string, input?: string): Promise<string> {
  const { code, stdout, stderr } = await runChild(process.execPath, args, {
    cwd: dir,
    env: homesIn(dir),
    input,
  })
  if (code !== 0 && code !== TASK_STILL_OPEN) throw new Error(`node ${args.join(" ").slice(0, 200)} failed: ${stderr}`)
  return stdout
}

export const statusCommand: Row = () =>
  withRelay(({ home }) =>
    withScratchDir(async (dir) => {
      const args = { relay: [builtFile("cli.mjs"), "status", "--home", home], baseline: ["-e", "0"] }
      const runs = await interleave((side) => timed(() => runNode(args[side], dir)), { rounds: 15 })
      const times = medians(runs, ({ tookMs }) => tookMs)
      return [{ name: "agent-relay status (baseline: node -e 0)", unit: "ms", ...times, target: { atMost: 3 } }]
    }),
  )

/** Until DSH answers and, with the row on, the bridge does too. */
export const dshBoot: Row = async () => {
  const dsh = await realDsh()
  try {
    await dsh.listening()
    await dsh.callTool(await dsh.open("Tools"), "relay_status")
    const { tools } = dsh.model.requests[0]!.body as unknown as { tools: { function: { name: string } }[] }
    const definitions = tools.filter((tool) => /^(relay|peer)_/.test(tool.function.name))
    await dsh.host().stop()

    const boots = await interleave(
      async (side) => {
        await dsh.home.writePatch([{ ...relayRow({}), disabled: side === "baseline" }])
        const { result: host, tookMs } = await timed(async () => {
          const booted = await dsh.boot()
          if (side === "relay") await dsh.listening()
          return booted
        })
        const size = rssMiB(host.pid)
        await host.stop()
        return { tookMs, size }
      },
      { warmUps: 1 },
    )
    const sizes = medians(boots, ({ size }) => size)
    return [
      { name: "DSH boot", unit: "ms", ...medians(boots, ({ tookMs }) => tookMs), target: { atMost: 1.15 } },
      { name: "DSH boot, added RSS", unit: "MiB", relay: sizes.relay - sizes.baseline, limit: 30 },
      {
        name: "Tool definitions, as DSH sends them",
        unit: "chars",
        relay: JSON.stringify(definitions).length,
        limit: 6000,
      },
    ]
  } finally {
    await dsh.close()
  }
}

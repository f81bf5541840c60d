import { onTestFinished } from "vitest"
import { scratchDir } from "../support/cleanup.ts"
import { startChild } from "../support/hosts/child.ts"
import { builtFile } from "../support/hosts/paths.ts"

/** `agent-relay ui` on this home, until the current test ends. */
export async function startUi(home: string, ...flags: string[]) {
  const root = scratchDir()
  const child = await startChild(process.execPath, [builtFile("cli.mjs"), "ui", "--home", home, ...flags], {
    cwd: root,
    env: { HOME: root, DSH_HOME: root, CODEX_HOME: root },
  })
  onTestFinished(() => child.stop().then(() => {}))
  return { url: new URL(await child.waitForStdout("the dashboard's address", /http:\S+(?=\n)/)), stop: child.stop }
}

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { webSocketPipe } from "../../layers/codex/pipes.ts"
import { connectRpc, type Rpc, type RpcError } from "../../layers/codex/rpc.ts"
import { codexHome, daemonSocket } from "../../layers/home.ts"
import type { CodexTransport } from "../../services/CodexTransport.ts"
import type { RelayConfig } from "../../services/Config.ts"
import type { Unreachable } from "../../services/Harness.ts"
import { SERVER_NAME, VERSION } from "../../services/version.ts"
import { print } from "../output.ts"
import { valueIn } from "./edits.ts"
import { asTable } from "./formats.ts"
import { type Step, step } from "./plan.ts"
import { run } from "./programs.ts"
import { codexServers } from "./serverEntry.ts"

type Connect = CodexTransport["Service"]["connect"]

/** A client that only asks, and never answers a request of Codex's. */
export const visitCodex = Effect.fnUntraced(function* (
  connect: Connect,
): Effect.fn.Return<Rpc, Unreachable | RpcError, Scope.Scope> {
  const transport = { borrowed: true, exclusive: false, toolServer: Effect.never, connect }
  const rpc = yield* connectRpc(transport, { notification: () => {}, request: () => {} })
  const clientInfo = { name: SERVER_NAME, version: VERSION }
  yield* Effect.raceFirst(rpc.request("initialize", { clientInfo }), rpc.closed)
  rpc.send({ method: "initialized" })
  return rpc
})

const dialDaemon: Connect = (receive) =>
  webSocketPipe({ socketPath: daemonSocket(codexHome()) }, receive, (detail) => detail)

/** A killed daemon leaves its socket behind, so only a connection tells. */
export const daemonAnswers: Effect.Effect<boolean> = Effect.isSuccess(Effect.scoped(dialDaemon(() => {})))

export const usesDaemon = (config: RelayConfig): boolean =>
  !(config.codexManaged || config.codexListen || config.codexAttach || config.codexProxy)

export const tuiStartsDaemon = (): boolean =>
  asTable(asTable(valueIn(codexServers()))["features"])["daemon_auto_start"] !== false

export const startDaemon = (codex: string): Step =>
  step("Start Codex's daemon", () => run(codex, "app-server", "daemon", "start"))

/** Without this, a conversation that the daemon holds keeps its old servers, even when its TUI is reopened. */
export const reloadDaemon: Step = {
  summary: "Have Codex's daemon reload its MCP servers",
  apply: visitCodex(dialDaemon).pipe(
    Effect.flatMap((rpc) => rpc.request("config/mcpServer/reload", {})),
    Effect.scoped,
    Effect.timeout("15 seconds"),
    Effect.catch(() => Effect.sync(() => print("  It did not answer. Run `codex app-server daemon restart`."))),
  ),
}

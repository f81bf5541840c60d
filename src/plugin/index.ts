import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { decodeConfig } from "../layers/Settings.ts"
import { defaults } from "../services/Config.ts"
import { tools } from "../services/Tools.ts"
import { SERVER_NAME } from "../services/version.ts"
import { mountDashboard } from "./dashboard.ts"
import type { DshContext } from "./dsh.ts"
import { type Runtime, startRuntime } from "./runtime.ts"
import { addSlashCommand } from "./slashCommand.ts"
import { dshTools } from "./tools.ts"

export const name = SERVER_NAME
export const inject = ["tools", "agents", "sessions"]

const refusing = (problem: string): Runtime => {
  console.error(`agent-relay: ${problem}`)
  return {
    withRelay: () => Promise.reject(new Error(`Agent Relay is not running. ${problem}`)),
    stop: () => Promise.resolve(),
  }
}

/** Never throws, and exports no `Config`: DSH would answer either by exiting, or by silently keeping the old settings. */
export function apply(ctx: DshContext, rawConfig: unknown): void {
  // Codex mode adds such a row, only so that DSH serves the client module.
  if (Predicate.hasProperty(rawConfig, "clientOnly")) return
  const config = Effect.runSync(Effect.result(decodeConfig(rawConfig)))
  const peerTools = config._tag === "Success" && (config.success.peerTools ?? defaults.peerTools)
  const wanted = tools.filter(({ peer }) => peerTools || !peer)
  const taken = wanted.filter((tool) => ctx.tools.get(tool.name) !== undefined)
  const warnings = taken.map(
    (tool) => `Another plugin provides the tool ${tool.name}, so the relay's own is not offered.`,
  )
  for (const warning of warnings) console.error(`agent-relay: ${warning}`)

  const runtime =
    config._tag === "Success" ? startRuntime(ctx, config.success, warnings) : refusing(config.failure.message)
  ctx.effect(() => runtime.stop)
  mountDashboard(ctx, runtime)
  addSlashCommand(ctx, runtime.withRelay)
  for (const tool of dshTools(
    ctx,
    wanted.filter((tool) => !taken.includes(tool)),
    runtime.withRelay,
  ))
    ctx.tools.register(tool)
}

import * as NodeStdio from "@effect/platform-node/NodeStdio"
import * as McpServer from "effect/ai/McpServer"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { MAX_BODY_BYTES } from "../services/limits.ts"
import { serverInfo, toolkit } from "./toolkit.ts"

// Every Codex thread starts one of these and most never call it, so the HTTP client loads at the first call.
const registrations = toolkit((...call) =>
  Effect.flatMap(
    Effect.promise(() => import("./forward.ts")),
    ({ forward }) => forward(...call),
  ),
)

/** How long calls that are under way may take to finish once the client has closed stdin. */
const DRAIN_MS = 1000

process.stdin.once("end", () => setTimeout(() => process.exit(0), DRAIN_MS).unref())

McpServer.runStdio({ ...serverInfo, registrations, maxBufferSize: 4 * MAX_BODY_BYTES })
  .pipe(Effect.provide(Layer.merge(McpServer.McpServer.layer, NodeStdio.layer)), Effect.runFork)
  .addObserver((exit) => {
    if (exit._tag === "Failure") console.error(Cause.pretty(exit.cause))
    process.exit(exit._tag === "Failure" ? 1 : 0)
  })

import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import { lazily, visiting } from "../access.ts"
import { untilStopped } from "../exit.ts"
import { home, optional } from "../flags.ts"

const ui = Command.make(
  "ui",
  { home, port: optional(Flag.Int("port"), "The loopback port (default: a free one)") },
  ({ home, port = 0 }) =>
    lazily(
      () => import("./server.ts"),
      ({ serveDashboard }) => visiting({ home }, serveDashboard(port)),
    ).pipe(untilStopped),
).pipe(Command.withDescription("Serve the dashboard, with or without a running relay"))

export const uiCommands = [ui] as const

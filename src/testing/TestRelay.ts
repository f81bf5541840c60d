import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Database } from "../layers/journal/Database.ts"
import { databaseLayer } from "../layers/journal/databaseLayer.ts"
import { open, sqliteDialect } from "../layers/journal/SqliteDatabase.ts"
import { core, type RelayServices } from "../layers/Relay.ts"
import { decodeConfig, resolveSettings } from "../layers/Settings.ts"
import * as DshAgents from "../plugin/DshAgents.ts"
import { digest, newToken } from "../programs/ids.ts"
import { until } from "../programs/listeners.ts"
import { CodexTransport } from "../services/CodexTransport.ts"
import { type RelayConfig, Settings } from "../services/Config.ts"
import { JournalError, messageOf, type SetupError } from "../services/Errors.ts"
import { Host, Processes } from "../services/Host.ts"
import { Journal } from "../services/Journal.ts"
import { FakeCodex, type FakeCodexOptions } from "./FakeCodex.ts"
import { FakeDsh } from "./FakeDsh.ts"
import type { FakeDshOptions } from "./fakeDshProcess.ts"

export interface TestRelayOptions {
  readonly config?: RelayConfig
  /** External members to add, for tests that call as one and need no token. */
  readonly members?: ReadonlyArray<string>
  readonly codex?: FakeCodexOptions
  readonly dsh?: FakeDshOptions
}

const memoryDatabase = Layer.effect(
  Database,
  Effect.map(open(":memory:"), (sql) => ({
    ...sqliteDialect(sql),
    ring: () => {},
    onRing: () => Effect.void,
    damage: () => undefined,
    explain: (failure) => new JournalError({ message: messageOf(failure) }),
  })),
)

export const settingsLayer = ({ config, members = [] }: TestRelayOptions): Layer.Layer<Settings, SetupError> => {
  const externalMembers = [
    ...(config?.externalMembers ?? []),
    ...members.map((id) => ({ id, token: `token-of-${id}` })),
  ]
  const tokenHashes = { operator: digest(newToken()), codex: digest(newToken()) }
  return Layer.effect(
    Settings,
    Effect.flatMap(decodeConfig({ ...config, externalMembers }), (valid) => resolveSettings(valid, tokenHashes)),
  )
}

/** The real relay over SQLite in memory, a fake Codex and fake DSH sessions. It opens no port and writes no file.
 * With `journalUrl` and a `home` that exists, it runs on that database instead. */
export const layer = (
  options: TestRelayOptions = {},
): Layer.Layer<RelayServices | FakeCodex | FakeDsh, SetupError | JournalError> =>
  Layer.unwrap(
    Effect.gen(function* () {
      const codex = yield* FakeCodex
      const dsh = yield* FakeDsh
      return core(Layer.succeed(CodexTransport, codex.transport)).pipe(
        Layer.provide([
          options.config?.journalUrl === undefined ? memoryDatabase : databaseLayer("host"),
          DshAgents.layer(dsh.process.ctx, options.config?.dshAgentPreset),
          Layer.succeed(Processes, { self: "test", exists: (name) => name === "test" }),
        ]),
      )
    }),
  ).pipe(
    Layer.provideMerge([FakeCodex.layer(options.codex), FakeDsh.layer(options.dsh), settingsLayer(options)]),
    Layer.fresh,
  )

/** Waits until the relay has noticed a fake thread or session and can reach it, and gives its member id. */
export const memberOf = Effect.fnUntraced(function* (
  nativeId: string,
): Effect.fn.Return<string, never, Journal | Host> {
  const { roster, subscribe } = yield* Journal
  const host = yield* Host
  const found = (): string | undefined =>
    roster.byNativeId("dsh", nativeId)?.id ??
    (host.leader()?.report.codex ? roster.byNativeId("codex", nativeId)?.id : undefined)
  return yield* until(subscribe, 1000, Effect.sync(found))
})

// A stage is a running relay with one kind of host. The same contract runs on each.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { realpathSync } from "node:fs"
import { tmpdir } from "node:os"
import { Relay, type RelayConfig } from "../../src/index.ts"
import { FakeCodex, FakeDsh, type ModelRequest, TestRelay } from "../../src/testing.ts"
import { type Caller, type Callers, callers } from "./callers.ts"
import { makeScript, type Script } from "./script.ts"

export interface Conversation {
  nativeId: string
  prompt(text: string): Promise<unknown>
  /** Types into the running turn. */
  steer(text: string): Promise<unknown>
  /** Stop, or Esc. */
  stop(): Promise<unknown>
  archive(): Promise<unknown>
  /** The input that people and the relay put in the host's own history, one list for each turn. */
  history(): Promise<string[][]>
}

export interface Stage extends Callers {
  harness: "dsh" | "codex"
  script: Script
  cwd: string
  open(title: string): Promise<Conversation>
  conversation(nativeId: string): Conversation
  close(): Promise<unknown>
}

export async function fakeStage(harness: "dsh" | "codex", version: "0.1" | "0.2", config: RelayConfig): Promise<Stage> {
  const script = makeScript()
  /** A fake has no tools, so the model's calls to the relay are made here, in its name. */
  const reply = Effect.fnUntraced(function* ({ nativeId, turnId, text }: ModelRequest) {
    for (let toolResult: string | undefined; ;) {
      const move = yield* Effect.promise(() => script.decide({ nativeId, text, toolResult, at: performance.now() }))
      if ("text" in move) return move.text
      if (!("tool" in move)) return yield* Effect.fail("scripted failure")
      toolResult = yield* relay.identify({ harness, nativeId, turnId }).pipe(
        Effect.flatMap((caller) => relay.call(caller, move.tool.replace("relay_", ""), move.args)),
        Effect.scoped,
        Effect.match({ onSuccess: JSON.stringify, onFailure: ({ message }) => message }),
      )
    }
  })
  const layer = TestRelay.layer({ config, members: ["alice", "bob"], codex: { reply }, dsh: { reply, version } })
  const runtime = ManagedRuntime.make(Layer.provideMerge(layer, Logger.layer([])))
  const [relay, codex, dsh] = await runtime.runPromise(Effect.all([Relay, FakeCodex, FakeDsh]))
  const host = harness === "dsh" ? dsh : codex
  const cwd = realpathSync(tmpdir())

  const as = (member: string) =>
    ((method, params = {}) =>
      runtime.runPromise(
        Effect.scoped(Effect.flatMap(relay.identify({ member }), (caller) => relay.call(caller, method, params))),
      )) as Caller
  const conversation = (nativeId: string): Conversation => ({
    nativeId,
    prompt: async (text) => host.prompt(nativeId, text),
    steer: async (text) => host.prompt(nativeId, text, "steer"),
    stop: async () => host.interrupt(nativeId),
    archive: async () => host.archive(nativeId),
    history: async () => host.history(nativeId),
  })
  return {
    ...callers(as),
    harness,
    script,
    cwd,
    conversation,
    open: async (title) => conversation(host.open({ title, name: title, cwd })),
    close: () => runtime.dispose(),
  }
}

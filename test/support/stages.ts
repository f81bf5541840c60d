// A stage is a running relay with one kind of host. The same contract runs on each.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { realpathSync } from "node:fs"
import { tmpdir } from "node:os"
import { type Params, Relay, type RelayConfig } from "../../src/index.ts"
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
  /** Ends a held turn with a `relay_send` of the member's own. */
  speak(member: string, hold: ReturnType<Script["hold"]>, letter: Params<"send">): Promise<unknown>
  close(): Promise<unknown>
}

export async function fakeStage(harness: "dsh" | "codex", version: "0.1" | "0.2", config: RelayConfig): Promise<Stage> {
  const script = makeScript()
  const reply = (request: ModelRequest) =>
    Effect.flatMap(
      Effect.promise(() => script.decide({ ...request, at: performance.now() })),
      (move) => ("text" in move ? Effect.succeed(move.text) : Effect.fail("scripted failure")),
    )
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
    speak: (member, hold, letter) => as(member)("send", letter).then(() => hold.release()),
    close: () => runtime.dispose(),
  }
}

// Reads the fakes' own histories. Only what is on disk counts: a history that a crash now would take away is no history.
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { turnIdOf } from "../../src/plugin/TurnLog.ts"
import type { FakeCodex } from "../../src/testing/FakeCodex.ts"
import { historyOf } from "../../src/testing/FakeDsh.ts"
import type { SessionStore } from "../../src/testing/fakeDshProcess.ts"

export interface StoredTurn {
  id: string
  completed: boolean
  inputs: string[]
}

export function sessionTurns(store: SessionStore, id: string): StoredTurn[] {
  const events = store.sessions.get(id)?.events ?? []
  const inputs = historyOf(events)
  const turns: StoredTurn[] = []
  for (const event of events) {
    if (event.type === "turn/start") turns.push({ id: turnIdOf(event), completed: false, inputs: inputs[turns.length] })
    if (event.type === "turn/end") turns.at(-1)!.completed = event.data.reason.kind === "completed"
  }
  return turns
}

export const threadTurns = Effect.fnUntraced(function* (codex: FakeCodex["Service"], threadId: string) {
  const answered = Deferred.makeUnsafe<{ data: { id: string; status: string }[] }>()
  const pipe = yield* codex.transport.connect((frame) => {
    const { result } = JSON.parse(frame)
    if (result) Deferred.doneUnsafe(answered, Effect.succeed(result))
  })
  pipe.send(JSON.stringify({ id: 1, method: "thread/turns/list", params: { threadId, limit: 10_000 } }))
  const inputs = codex.history(threadId)
  return (yield* Deferred.await(answered)).data.toReversed().map(({ id, status }, index): StoredTurn => ({
    id,
    completed: status === "completed",
    inputs: inputs[index] ?? [],
  }))
}, Effect.scoped)

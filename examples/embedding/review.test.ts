// Tests code that delegates to Codex, with no Codex, port or file. Usage: node --test review.test.ts
import { Relay } from "dsh-agent-relay-plugin/effect"
import { FakeCodex, TestRelay } from "dsh-agent-relay-plugin/testing"
import * as Effect from "effect/Effect"
import assert from "node:assert/strict"
import { test } from "node:test"

/** The code under test. */
const isApproved = Effect.fn(function* (diff: string) {
  const relay = yield* Relay
  const { answer } = yield* relay.as("ci").ask({ to: "codex-attached", body: `Review this:\n${diff}` })
  return answer === "Approved"
})

await test("a diff is approved only if Codex says so", () =>
  Effect.gen(function* () {
    const codex = yield* FakeCodex
    const thread = codex.open({ name: "Reviews" })
    yield* TestRelay.memberOf(thread)

    assert.equal(yield* isApproved("+ return total"), true)
    assert.equal(yield* isApproved("+ eval(input)"), false)
    assert.equal(codex.history(thread).length, 2)
  }).pipe(
    Effect.provide(
      TestRelay.layer({
        members: ["ci"],
        codex: { reply: ({ text }) => Effect.succeed(text.includes("eval") ? "Rejected" : "Approved") },
      }),
    ),
    Effect.runPromise,
  ))

// An app that runs the relay itself, and is a member of the team. Usage: node app.ts HOME
import { Bridge, type Message, Relay } from "dsh-agent-relay-plugin/effect"
import * as Effect from "effect/Effect"

/** What the member `counter` does with each message. Its text answers a task. */
const countWords = (message: Message) => Effect.succeed(`${message.body.trim().split(/\s+/).length} words`)

const program = Effect.gen(function* () {
  const relay = yield* Relay
  yield* relay.join({ id: "counter", title: "Word counter", handle: countWords })

  // DSH sessions on the same home, Codex threads and MCP clients can now ask it too.
  const { answer } = yield* relay.as("operator").ask({ to: "counter", body: "How many words is this?" })
  const bridge = yield* Bridge
  console.log(`The counter says: ${answer}. The bridge is at ${yield* bridge.url}`)
})

await program.pipe(
  Effect.scoped,
  Effect.provide(Relay.layer({ home: process.argv[2] ?? "relay-home", bridgePort: 0 })),
  Effect.runPromise,
)

import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import type * as Scope from "effect/Scope"
import { it } from "vitest"
import { type Client, Relay, type RelayServices } from "../../src/index.ts"
import { FakeCodex, FakeDsh, TestRelay } from "../../src/testing.ts"
import { onPostgres } from "./journalUrl.ts"
import { virtually } from "./virtualTime.ts"

export interface Cast {
  relay: Relay["Service"]
  alice: Client
  bob: Client
  carol: Client
  operator: Client
  codex: FakeCodex["Service"]
  dsh: FakeDsh["Service"]
}

type Story = (cast: Cast) => Generator<Effect.Effect<unknown, unknown, RelayServices | Scope.Scope>, void, never>

/** Lets everything that is due happen. */
export const settle = Effect.sleep(1000)

const staged = (options: TestRelay.TestRelayOptions, story: Story) =>
  Effect.gen(function* () {
    const relay = yield* Relay
    const clients = {
      alice: relay.as("alice"),
      bob: relay.as("bob"),
      carol: relay.as("carol"),
      operator: relay.as("operator"),
    }
    const cast = { ...clients, relay, codex: yield* FakeCodex, dsh: yield* FakeDsh }
    yield* settle
    yield* Effect.gen(() => story(cast))
  }).pipe(Effect.scoped, Effect.provide(TestRelay.layer({ members: ["alice", "bob", "carol"], ...options })))

/** Under `npm run test:postgres` the same story plays on that database, in real time. */
export async function play(options: TestRelay.TestRelayOptions, story: Story) {
  if (process.env.RELAY_TEST_POSTGRES === undefined) return virtually(staged(options, story))
  const { config, remove } = await onPostgres()
  const quiet = Effect.provide(
    staged({ ...options, config: { ...options.config, ...config } }, story),
    Logger.layer([]),
  )
  return Effect.runPromise(quiet).finally(remove)
}

/** A test on the test layers and virtual time, with three external members. */
export function scenario(name: string, ...rest: [Story] | [TestRelay.TestRelayOptions, Story]): void {
  it(name, () => (rest.length === 1 ? play({}, rest[0]) : play(...rest)))
}

export const sendOne = (from: Client, letter: Parameters<Client["send"]>[0]) =>
  Effect.flatMap(from.send(letter), (sent) => ("id" in sent ? Effect.succeed(sent) : Effect.die("It went to a group")))

export const messageNow = (viewer: Client, id: string) =>
  Effect.flatMap(viewer.status({ id }), (status) =>
    "message" in status ? Effect.succeed(status.message) : Effect.die(id),
  )

export const health = (viewer: Client) =>
  Effect.flatMap(viewer.status({}), (status) => ("self" in status ? Effect.succeed(status) : Effect.die("No health")))

export const bodies = (reader: Client, params: Parameters<Client["inbox"]>[0] = {}) =>
  Effect.map(reader.inbox(params), ({ messages }) => messages.map(({ body }) => body))

/** The client of a DSH session or Codex thread. */
export const clientOf = (relay: Relay["Service"], harness: "dsh" | "codex", nativeId: string) =>
  Effect.map(relay.identify({ harness, nativeId }), ({ member }) => relay.as(member.id))

export const memberOf = (viewer: Client, nativeId: string) =>
  Effect.map(viewer.members({ query: nativeId }), ({ members }) => members[0])

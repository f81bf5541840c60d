import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { tools } from "../../src/services/Tools.ts"
import { using } from "../support/cleanup.ts"
import { fakeStage } from "../support/stages.ts"
import { health, memberOf, messageNow, scenario, sendOne, settle } from "../support/scenario.ts"

describe.each(["0.1", "0.2"] as const)("the adapter on DSH %s", (version) => {
  scenario("wakes an unloaded session, but not for quiet mail", { dsh: { version } }, function* ({ alice, dsh }) {
    const session = dsh.open({ title: "Sleeper" })
    yield* settle
    dsh.process.unload(session)
    yield* settle
    yield* alice.send({ to: "Sleeper", body: "psst", mode: "quiet" })
    yield* settle
    expect((yield* memberOf(alice, session)).presence).toBe("unloaded")
    const sent = yield* sendOne(alice, { to: "Sleeper", body: "wake up" })
    yield* settle
    expect((yield* messageNow(alice, sent.id)).state).toBe("accepted")
    expect(dsh.history(session)).toEqual([[expect.stringMatching(/psst[^]*wake up/)]])
  })

  const without = ["sessionController", "apiProxy", "typert"] as const
  scenario(
    "turns off only the features whose services are missing, and says so",
    { dsh: { version, without } },
    function* ({ alice, dsh }) {
      const [loaded, unloaded] = [dsh.open(), dsh.open()]
      yield* settle
      dsh.process.unload(unloaded)
      const [delivered, waiting] = [
        yield* sendOne(alice, { to: loaded, body: "hi" }),
        yield* sendOne(alice, { to: unloaded, body: "hi" }),
      ]
      yield* Effect.sleep(60_000)
      expect((yield* messageNow(alice, delivered.id)).state).toBe("accepted")
      expect((yield* messageNow(alice, waiting.id)).waitingFor).toMatch(/no way to wake/)
      expect((yield* health(alice)).warnings).toEqual([
        expect.stringMatching(/waking unloaded sessions; creating sessions/),
      ])
      dsh.process.load(unloaded)
      yield* settle
      expect((yield* messageNow(alice, waiting.id)).state).toBe("accepted")
    },
  )
})

describe("creating conversations", () => {
  scenario("is off by default", function* ({ alice }) {
    expect((yield* Effect.flip(alice.create({ harness: "dsh" }))).message).toMatch(/allowSessionCreation/)
  })

  const config = { allowSessionCreation: true, maxSpawnedMembers: 3 }
  it("keeps to the cap under concurrent calls, and needs an existing directory", async () => {
    const stage = await using(fakeStage("dsh", "0.2", config))
    await stage.codexIs("connected")
    await expect(stage.alice("create", { harness: "dsh", cwd: "/no/such/dir" })).rejects.toThrow(
      /not an existing directory/,
    )
    const results = await Promise.allSettled(
      Array.from({ length: 8 }, (_, index) => stage.alice("create", { harness: index % 2 ? "dsh" : "codex" })),
    )
    expect(results.map((result) => (result.status === "rejected" ? result.reason.code : "made")).toSorted()).toEqual([
      ...Array(5).fill("limit_reached"),
      ...Array(3).fill("made"),
    ])
  })
})

describe("the tools", () => {
  it("fit in 6,000 characters, as a model gets them", () => {
    const definitions = tools.map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    }))
    expect(JSON.stringify(definitions).length).toBeLessThanOrEqual(6000)
  })
})

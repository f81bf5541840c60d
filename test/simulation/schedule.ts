// One seeded story of sends and faults, judged by the recipients' own histories.
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Client, Message, RelayError } from "../../src/index.ts"
import { historyOf, userMessage } from "../../src/testing/FakeDsh.ts"
import { storeSession } from "../../src/testing/fakeDshProcess.ts"
import { seeded } from "../support/random.ts"
import { messagesIn } from "../support/script.ts"
import { virtually } from "../support/virtualTime.ts"
import { makeCluster } from "./cluster.ts"
import { judge, type Sent, witnesses } from "./judge.ts"

const SETTLE_WITHIN_MS = 180_000

/** Gives the broken invariants, with how much happened. */
export const runSchedule = (seed: number) =>
  virtually(
    Effect.gen(function* () {
      const random = seeded(seed)
      const reply = () =>
        Effect.andThen(
          Effect.sleep(random.pick([0, 20, 600])),
          random.chance(0.1) ? Effect.fail("model") : Effect.succeed("Done."),
        )
      const cluster = yield* makeCluster(random, reply)
      const { sql, store, codex, hosts, faults } = cluster
      for (const statement of witnesses) yield* sql.unsafe(statement).unprepared
      const sessions = [storeSession(store, "/work"), storeSession(store, "/work")]
      const threads = [codex.open({ name: "One" }), codex.open({ name: "Two" })]
      for (const hasDsh of random.pick([[true], [true, false], [false, true], [true, true]])) cluster.start(hasDsh)
      yield* Effect.sleep(1000)
      faults.rate = random.pick([0.01, 0.03, 0.08])

      /** A client repeats its call, on any host, until it has an answer. */
      const persistently = Effect.fnUntraced(function* <A>(
        member: string,
        call: (client: Client) => Effect.Effect<A, RelayError>,
      ) {
        while (true) {
          const host = random.pick([...hosts.values()])
          const result = host?.relay && (yield* Effect.exit(call(host.relay.as(member))))
          if (result?._tag === "Success" && host?.isAlive) return result.value
          yield* Effect.sleep(300)
        }
      })

      const sent: Sent[] = []
      const pulled: Record<string, Message[]> = { alice: [], bob: [] }
      let pulls = 0
      const pull = Effect.fnUntraced(function* (member: string, waitMs: number) {
        const requestId = `pull-${pulls++}`
        const { messages } = yield* persistently(member, (client) => client.inbox({ requestId, waitMs, limit: 100 }))
        pulled[member]?.push(...messages)
      })

      const sendTo = Effect.fnUntraced(function* (to: string) {
        for (let count = 1 + random.below(3); count > 0; count--) {
          yield* Effect.sleep(random.below(900))
          const mode = random.chance(0.2) ? "steer" : "followup"
          const kind = to !== "bob" && random.chance(0.3) ? "task" : "message"
          const body = `${to} ${count}`
          if (kind === "task" && mode === "followup" && random.chance(0.5)) {
            const timeoutMs = random.pick([100, 3000])
            const { id, outcome, alreadyRead } = yield* persistently("alice", (client) =>
              client.ask({ to, body, timeoutMs, requestId: body }),
            )
            sent.push({ id, to, mode, kind, answeredInCall: outcome !== "pending" && !alreadyRead })
            continue
          }
          const header = yield* persistently("alice", (client) =>
            client.send({ to, body, mode, kind, requestId: body }),
          )
          if ("id" in header) sent.push({ id: header.id, to, mode, kind })
        }
      })

      const loadedIn = (id: string) => [...hosts.values()].flatMap(({ dsh }) => dsh?.agents.get(id) ?? [])
      const problems = new Set<string>()
      const meddle = Effect.gen(function* () {
        yield* Effect.sleep(random.below(700))
        const [host, thread, [agent]] = [
          random.pick([...hosts.values()]),
          random.pick(threads),
          loadedIn(random.pick(sessions)),
        ]
        random.pick([
          () => codex.prompt(thread, "typed"),
          () => codex.interrupt(thread),
          () => agent?.followup(userMessage("typed")),
          () => agent?.cancel(),
          () => random.pick([cluster.killCodex, codex.disconnect])(),
          () => host?.end(random.pick(["kill", "terminate"] as const)),
          () => host?.reload(),
        ])()
      })
      const watch = Effect.sync(
        () => sessions.some((id) => loadedIn(id).length > 1) && problems.add("a session is open in two processes"),
      )

      const meddling = yield* Effect.forkChild(Effect.repeat(Effect.andThen(meddle, watch), { times: 4 }))
      const reading = yield* Effect.forkChild(Effect.repeat(pull("bob", 500), { times: 2 }))
      yield* Effect.forkChild(
        Effect.delay(
          Effect.sync(() => (faults.rate = 0)),
          random.pick([3000, 3000, 16_000]),
        ),
      )
      yield* Effect.forEach([...sessions, ...threads, "bob"], sendTo, { concurrency: "unbounded" })
      yield* Fiber.joinAll([meddling, reading])

      const unsettled = sql`
        SELECT id, state FROM messages WHERE state <> 'accepted' AND recipient IN (SELECT key FROM members WHERE delivery = 'push')
        UNION ALL SELECT id, state FROM attempts`
      for (
        let waited = 0;
        (yield* unsettled).length > 0 || [...hosts.values()].some(({ awake }) => !awake.isOpen());
        waited += 500
      ) {
        if (waited > SETTLE_WITHIN_MS)
          return {
            sent: sent.length,
            faults: faults.count,
            problems: [`never settled: ${JSON.stringify(yield* unsettled)}`],
          }
        yield* Effect.andThen(Effect.sleep(500), watch)
      }
      faults.rate = 0
      // A wait whose end could not be recorded keeps its outcome back until its time is up.
      if ((yield* sql`SELECT 1 FROM waits`).length > 0) yield* Effect.sleep(5000)
      yield* Effect.all([pull("alice", 0), pull("bob", 0)])

      // Only what is on disk counts: a history that a crash now would take away is no history.
      const histories = new Map([
        ...sessions.map((id) => [id, historyOf(store.sessions.get(id)?.events ?? [])] as const),
        ...threads.map((id) => [id, codex.history(id)] as const),
      ])
      const received = new Map(
        [...histories].map(([id, turns]) => [
          id,
          turns
            .flat()
            .flatMap(messagesIn)
            .map((message) => message.id),
        ]),
      )
      received.set("bob", pulled.bob?.map(({ id }) => id) ?? [])
      const witnessed = yield* sql<{ what: string; id: string }>`SELECT what, id FROM witnessed`
      return {
        sent: sent.length,
        faults: faults.count,
        problems: [...problems, ...judge(sent, received, pulled.alice ?? [], witnessed)],
      }
    }),
  )

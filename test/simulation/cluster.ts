// Relay hosts on one journal, one fake DSH home and one fake Codex daemon, with a fault at any boundary.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import type { SqlClient } from "effect/sql/SqlClient"
import { SqlError, UnknownError } from "effect/sql/SqlError"
import { Database } from "../../src/layers/journal/Database.ts"
import { open, sqliteDialect } from "../../src/layers/journal/SqliteDatabase.ts"
import { core } from "../../src/layers/Relay.ts"
import * as DshAgents from "../../src/plugin/DshAgents.ts"
import { makeListeners, until } from "../../src/programs/listeners.ts"
import { CodexTransport } from "../../src/services/CodexTransport.ts"
import { JournalError } from "../../src/services/Errors.ts"
import { Unreachable } from "../../src/services/Harness.ts"
import { Processes } from "../../src/services/Host.ts"
import { type AppMember, Relay } from "../../src/services/Relay.ts"
import { FakeCodex } from "../../src/testing/FakeCodex.ts"
import { type DshProcess, type SessionStore, startProcess } from "../../src/testing/fakeDshProcess.ts"
import type { ModelRequest } from "../../src/testing/Script.ts"
import { settingsLayer } from "../../src/testing/TestRelay.ts"
import type { Random } from "../support/random.ts"

export interface SimulatedHost {
  readonly name: string
  relay?: Relay["Service"] | undefined
  dsh?: DshProcess | undefined
  isAlive: boolean
  readonly awake: Latch.Latch
  end(how: "kill" | "terminate"): void
  suspend(millis: number): void
  /** Unloads the relay and starts it again, in the same process. */
  reload(): void
}

const storageFailure = () =>
  Effect.fail(new SqlError({ reason: new UnknownError({ cause: "injected", message: "injected" }) }))

export const makeCluster = Effect.fnUntraced(function* (
  random: Random,
  reply: (request: ModelRequest) => Effect.Effect<string, string>,
  /** Every host offers to run this app. */
  appOn: (host: SimulatedHost) => AppMember,
) {
  const scope = yield* Effect.scope
  const fork = Effect.runForkWith(yield* Effect.context())
  const background = (effect: Effect.Effect<unknown, unknown>) => void fork(Effect.forkIn(effect, scope))
  const faults = { rate: 0, count: 0 }
  const faulty = (weight: number) => random.chance(faults.rate * weight) && ++faults.count > 0
  const pause = Effect.suspend(() => Effect.sleep(random.chance(0.05) ? random.below(150) : random.below(4)))

  const sql = yield* open(":memory:")
  const settings = yield* Layer.build(settingsLayer({ members: ["alice", "bob"], config: { maxHops: 1000 } }))
  const store: SessionStore = { home: "/simulated", sessions: new Map(), archived: [] }
  const hosts = new Map<string, SimulatedHost>()
  const commits = makeListeners()
  const bells = new Set<{ host: SimulatedHost; ring: () => void }>()

  const killCodex = () => {
    codex.kill()
    background(Effect.delay(Effect.sync(codex.restart), random.below(1500)))
  }
  const codexPause = Effect.andThen(
    pause,
    Effect.sync(() => (faulty(0.1) ? killCodex() : faulty(0.1) && codex.disconnect())),
  )
  const codex = yield* FakeCodex.make({ reply, pause: Effect.asVoid(codexPause), lose: () => faulty(1) })

  const claims = Effect.map(sql`SELECT 1 FROM attempts`, (rows) => rows.length)

  /** The journal as one host has it. A fault can come before a commit, or after it and before its answer. */
  function databaseOf(host: SimulatedHost, boundary: Effect.Effect<void>): Database["Service"] {
    let inTransaction = false
    const gate = Effect.andThen(
      boundary,
      Effect.suspend(() => (host.isAlive && !faulty(0.2) ? Effect.void : storageFailure())),
    )
    const withTransaction = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
      Effect.suspend(() => {
        if (inTransaction) return sql.withTransaction(effect)
        const marked = Effect.suspend(() => ((inTransaction = true), effect)).pipe(
          Effect.ensuring(Effect.sync(() => (inTransaction = false))),
        )
        // A rehearsal that is rolled back shows whether this is a claim, before which a suspension matters most.
        const rehearsal = Effect.gen(function* () {
          const before = yield* claims
          yield* marked
          if ((yield* claims) > before && ++faults.count) host.suspend(15_000)
          return yield* Effect.fail("rolled back")
        }).pipe(sql.withTransaction, Effect.exit, Effect.andThen(host.awake.await))
        return gate.pipe(
          Effect.andThen(Effect.suspend(() => (random.chance(faults.rate) ? rehearsal : Effect.void))),
          Effect.andThen(sql.withTransaction(marked)),
          Effect.tap(() => Effect.sync(commits.emit)),
          Effect.tap(gate),
        )
      })
    return {
      ...sqliteDialect(sql),
      sql: new Proxy(sql, {
        get: (target, key) => (key === "withTransaction" ? withTransaction : target[key as keyof SqlClient]),
      }),
      ring: () => bells.forEach((bell) => bell.host !== host && bell.host.awake.isOpen() && !faulty(2) && bell.ring()),
      onRing: (ring) => {
        const bell = { host, ring }
        return Effect.asVoid(
          Effect.acquireRelease(
            Effect.sync(() => bells.add(bell)),
            () => Effect.sync(() => bells.delete(bell)),
          ),
        )
      },
      damage: () => undefined,
      explain: (failure) => new JournalError({ message: String(failure) }),
    }
  }

  /** A suspended host neither hears nor speaks, and says all that it was about to say when it wakes. */
  function transportOf(host: SimulatedHost, fault: () => void): CodexTransport["Service"] {
    const whenAwake = (action: () => void) => {
      if (host.awake.isOpen()) return host.isAlive && action()
      return background(Effect.map(host.awake.await, () => host.isAlive && action()))
    }
    return {
      ...codex.transport,
      connect: Effect.fnUntraced(function* (receive) {
        if (!host.isAlive) return yield* new Unreachable({ message: "dead" })
        // What was written just before a close may still arrive.
        const socket = Scope.forkUnsafe(scope)
        let isOpen = true
        yield* Effect.addFinalizer(() =>
          Effect.sync(() => {
            isOpen = false
            background(Effect.delay(Scope.close(socket, Exit.void), random.pick([0, 200])))
          }),
        )
        const pipe = yield* Scope.provide(
          codex.transport.connect((frame) => whenAwake(() => isOpen && receive(frame))),
          socket,
        )
        const send = (frame: string) => {
          if (frame.includes("clientUserMessageId")) {
            if (faulty(1)) host.suspend(15_000)
            for (let tries = 0; tries < 10; tries++) fault()
          }
          whenAwake(() => pipe.send(frame))
        }
        return { send, closed: pipe.closed }
      }),
    }
  }

  const epoch = Effect.map(sql<{ epoch: number }>`SELECT epoch FROM machines`, ([lock]) => lock?.epoch)
  const lockPassed = Effect.gen(function* () {
    const before = yield* epoch
    yield* until(
      commits.subscribe,
      60_000,
      Effect.map(epoch, (now) => now !== before || undefined),
    )
  })

  let processCount = 0
  function start(hasDsh: boolean): void {
    const process = Scope.forkUnsafe(scope)
    let relayScope: Scope.Closeable | undefined
    const host: SimulatedHost = {
      name: `process-${++processCount}`,
      isAlive: true,
      awake: Latch.makeUnsafe(true),
      end(how) {
        if (!host.isAlive) return
        host.dsh?.[how]()
        host.isAlive = false
        host.awake.openUnsafe()
        hosts.delete(host.name)
        background(Scope.close(process, Exit.void))
        background(
          Effect.delay(
            Effect.sync(() => start(hasDsh)),
            random.below(1500),
          ),
        )
      },
      suspend(millis) {
        if (!host.isAlive || !host.awake.closeUnsafe()) return
        // The worst moment to wake is just after the lock has passed on, while the mail is still queued.
        const over = random.chance(0.5) ? Effect.race(Effect.sleep(millis), lockPassed) : Effect.sleep(millis)
        background(Effect.andThen(over, host.awake.open))
      },
      reload() {
        if (host.relay === undefined || relayScope === undefined) return
        host.relay = undefined
        background(Effect.andThen(Scope.close(relayScope, Exit.void), load))
      },
    }
    hosts.set(host.name, host)
    const fault = () => {
      if (faulty(0.15)) host.end("kill")
      else if (faulty(0.1)) host.suspend(random.pick([500, 12_000, 30_000]))
    }
    const boundary = Effect.andThen(Effect.sync(fault), host.awake.await)

    const load: Effect.Effect<void> = Effect.gen(function* () {
      const layer = core(Layer.succeed(CodexTransport, transportOf(host, fault))).pipe(
        Layer.provide([
          Layer.succeed(Database, databaseOf(host, boundary)),
          Layer.succeed(Processes, { self: host.name, exists: (name) => hosts.has(name) }),
          host.dsh ? DshAgents.layer(host.dsh.ctx, undefined) : Layer.empty,
        ]),
        Layer.provide(Layer.succeedContext(settings)),
        Layer.fresh,
      )
      relayScope = Scope.forkUnsafe(process)
      const built = yield* Effect.exit(Layer.buildWithScope(layer, relayScope))
      if (Exit.isFailure(built)) return host.end("kill")
      const relay = Context.get(built.value, Relay)
      const joined = yield* Effect.exit(Scope.provide(relay.join(appOn(host)), relayScope))
      if (Exit.isFailure(joined)) return host.end("kill")
      host.relay = relay
    })
    const boot = Effect.gen(function* () {
      const options = { reply, pause: Effect.andThen(pause, boundary), version: random.pick(["0.1", "0.2"] as const) }
      if (hasDsh) host.dsh = yield* Scope.provide(startProcess(store, options), process)
      yield* load
    })
    background(Effect.forkIn(boot, process))
  }

  return { sql, store, codex, hosts, faults, start, killCodex }
})

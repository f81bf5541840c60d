import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { randomUUID } from "node:crypto"
import { makeListeners, makeSignal, until } from "../programs/listeners.ts"
import { sharedSettings } from "../programs/sharedSettings.ts"
import { supervise } from "../programs/supervise.ts"
import { Settings } from "../services/Config.ts"
import type { JournalError } from "../services/Errors.ts"
import { Host, Processes, SILENCE_MS } from "../services/Host.ts"
import { Journal } from "../services/Journal.ts"
import type { HostRecord, HostReport } from "../services/Roster.ts"

const HEARTBEAT_MS = 2000
const PEER_CHECK_MS = 200
const FOREVER_MS = 3_600_000

/**
 * Hosts of this process that stopped while the journal could not record it. Others take them for
 * suspended, and wait, until a later host here removes them. It is global, to outlast a reload of this module.
 */
const unrecorded = ((globalThis as Record<symbol, Set<string> | undefined>)[Symbol.for("agent-relay/unrecorded")] ??=
  new Set())

export const layer: Layer.Layer<Host, JournalError, Settings | Journal | Processes> = Layer.effect(
  Host,
  Effect.gen(function* () {
    const journal = yield* Journal
    const { roster, now } = journal
    const processes = yield* Processes

    const identity = { id: randomUUID(), machine: roster.machine, process: processes.self }
    const { id } = identity
    const listeners = makeListeners()
    const reportChanged = makeSignal()
    const rosterChanged = makeSignal()
    let report: HostReport = { sites: [], settings: sharedSettings(yield* Settings), fibers: {}, warnings: {} }
    /** When this process last came back from a suspension, during which it could not hear the others. */
    let awakeSince = -Infinity
    let checkedAt = now()
    let peers: ReadonlyArray<HostRecord> = []

    const hasEnded = (host: HostRecord): boolean =>
      host.process === processes.self ? unrecorded.has(host.id) : !processes.exists(host.process)
    const isGone = (host: HostRecord): boolean =>
      hasEnded(host) || (now() - host.heartbeatAt > SILENCE_MS && now() - awakeSince > 2 * HEARTBEAT_MS)
    const epoch = (): number | undefined => (roster.lock.holder === id ? roster.lock.epoch : undefined)
    const live = (): ReadonlyArray<HostRecord> => [{ ...identity, heartbeatAt: checkedAt, report }, ...peers]

    let announced = ""
    const look = (): void => {
      if (now() - checkedAt > SILENCE_MS / 2) awakeSince = now()
      checkedAt = now()
      peers = roster.hosts.filter((host) => host.id !== id && !isGone(host))
      const state = JSON.stringify([roster.lock, report, peers.map((peer) => [peer.id, peer.report])])
      if (state === announced) return
      announced = state
      listeners.emit()
    }

    const publish: Host["Service"]["publish"] = (change) => {
      const before = JSON.stringify(report)
      report = { ...report, ...change(report) }
      if (JSON.stringify(report) === before) return
      reportChanged.raise()
      look()
    }

    const keepLock = Effect.gen(function* () {
      look()
      const ended = roster.hosts.filter(hasEnded).map((host) => host.id)
      if (ended.length > 0) yield* journal.hosts.remove(ended)
      if (epoch() === undefined && !peers.some((peer) => peer.id === roster.lock.holder)) {
        yield* journal.hosts.acquire(id, isGone)
      }
    })

    yield* journal.subscribe((change) => {
      if (!change.roster) return
      look()
      rosterChanged.raise()
    })
    yield* Effect.acquireRelease(journal.hosts.beat(identity, report), () =>
      Effect.catch(journal.hosts.remove([id]), () => Effect.sync(() => unrecorded.add(id))),
    )
    yield* keepLock

    const host = Host.of({
      id,
      live,
      epoch,
      publish,
      warn: (name, text) => publish(({ warnings }) => ({ warnings: { ...warnings, [name]: text } })),
      leader: () => live().find((candidate) => candidate.id === roster.lock.holder),
      subscribe: listeners.subscribe,
      supervise: (name, task) =>
        supervise(name, task, (state) => publish(({ fibers }) => ({ fibers: { ...fibers, [name]: state } }))),
      whileLeading: (task) =>
        Effect.gen(function* () {
          const held = yield* until(listeners.subscribe, FOREVER_MS, Effect.sync(epoch))
          const lost = until(
            listeners.subscribe,
            FOREVER_MS,
            Effect.sync(() => epoch() !== held || undefined),
          )
          yield* Effect.raceFirst(Effect.scoped(task), lost)
        }).pipe(Effect.forever),
    })

    yield* host.supervise(
      "heartbeat",
      Effect.gen(function* () {
        yield* reportChanged.waitAtMost(HEARTBEAT_MS)
        yield* journal.hosts.beat(identity, report)
        // This stands in for any signal of another process's that was missed.
        yield* journal.refresh
      }).pipe(Effect.forever),
    )
    yield* host.supervise(
      "lock",
      Effect.gen(function* () {
        yield* roster.hosts.length > 1 ? rosterChanged.waitAtMost(PEER_CHECK_MS) : rosterChanged.wait
        yield* keepLock
      }).pipe(Effect.forever),
    )
    return host
  }),
)

import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import * as Semaphore from "effect/Semaphore"
import { Settings } from "../../services/Config.ts"
import type { JournalError } from "../../services/Errors.ts"
import { type Change, Journal } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { makeListeners } from "../../programs/listeners.ts"
import { makeApprovals } from "./approvals.ts"
import { makeAttempts } from "./attempts.ts"
import { makeCreations } from "./creations.ts"
import { Database } from "./Database.ts"
import { makeGuards } from "./guards.ts"
import { makeHistory } from "./history.ts"
import { makeMailboxes } from "./mailboxes.ts"
import { makeReceipts } from "./receipts.ts"
import { applyEdits, loadRoster, makeHosts } from "./roster.ts"
import { RosterCache } from "./RosterCache.ts"
import type { Store } from "./Store.ts"
import { makeTasks } from "./tasks.ts"
import { makeWaits } from "./waits.ts"
import { makeWriter } from "./writer.ts"

/** Bounds the work that a busy neighbour causes here. */
const RING_SPACING_MS = 2
const INSIST_MS = 500

export const layer: Layer.Layer<Journal, JournalError, Database | Settings> = Layer.effect(
  Journal,
  Effect.gen(function* () {
    const settings = yield* Settings
    const database = yield* Database
    const { sql } = database
    const read: Store["read"] = (query) => Effect.mapError(Effect.withTracerEnabled(query, false), database.explain)
    const listeners = makeListeners<Change>()
    const roster = new RosterCache(settings.machine)
    const scope = yield* Effect.scope

    const findTeam = sql<{ key: number }>`
      SELECT key FROM teams JOIN machines ON team = key WHERE id = ${settings.teamId} AND name = ${roster.machine}`
    const addTeam = Effect.all([
      sql`INSERT INTO teams (id) VALUES (${settings.teamId}) ON CONFLICT (id) DO NOTHING`,
      sql`INSERT INTO machines (team, name) SELECT key, ${roster.machine} FROM teams WHERE id = ${settings.teamId} ON CONFLICT DO NOTHING`,
    ])

    let team = 0
    let isHost = false
    const loading = Semaphore.makeUnsafe(1)
    const reload = loading.withPermit(Effect.suspend(() => read(loadRoster(sql, team, roster))))

    const writer = yield* makeWriter(
      Effect.fnUntraced(function* ({ members, roster: rosterChanged, expiry, requests, announce }) {
        const touched = members.size > 0 || requests
        // The commit stands even if this read fails; the next heartbeat reads again.
        const changed = rosterChanged ? yield* Effect.orElseSucceed(reload, (): Array<MemberKey> => []) : []
        const hasCompany = roster.hosts.length > 1 || !isHost || settings.journalUrl !== undefined
        for (const key of changed) members.add(key)
        const change = { members, roster: rosterChanged, expiry, requests }
        if (announce || (touched && hasCompany)) database.ring(change, roster.hosts.length + roster.remoteHosts.length)
        listeners.emit(change)
      }),
    )

    const [known] = yield* read(findTeam)
    team = (known ?? (yield* writer.write(() => Effect.andThen(addTeam, findTeam)))[0])?.key ?? team
    yield* reload

    const refresh = Effect.map(reload, (changed) => {
      writer.retryParked()
      listeners.emit({ members: new Set(changed), roster: true, expiry: true, requests: true })
    })

    const rang = Latch.makeUnsafe()
    yield* database.onRing((change) => {
      if (change === undefined || change.roster || [...change.members].some((key) => !roster.has(key)))
        rang.openUnsafe()
      if (change === undefined) return
      writer.retryParked(change.members)
      listeners.emit({ ...change, roster: false })
    })
    yield* rang.await.pipe(
      Effect.andThen(rang.close),
      Effect.andThen(Effect.ignore(refresh)),
      Effect.andThen(Effect.sleep(RING_SPACING_MS)),
      Effect.forever,
      Effect.forkScoped,
    )

    const store: Store = {
      ...writer,
      sql,
      team,
      settings,
      roster,
      read,
      insist: (write) => Effect.asVoid(Effect.forkIn(Effect.retry(write, Schedule.spaced(INSIST_MS)), scope)),
      named: (mail) =>
        mail.every(({ sender, recipient }) => roster.has(sender) && roster.has(recipient))
          ? Effect.succeed(mail)
          : Effect.as(refresh, mail),
    }
    const receipts = makeReceipts(store)
    const hosts = makeHosts(store)
    const editing = Semaphore.makeUnsafe(1)

    return Journal.of({
      roster,
      now: writer.now,
      refresh,
      edit: Effect.fnUntraced(
        function* (plan) {
          for (let applied = false; !applied;) {
            const revision = roster.revision
            const edits = yield* plan(roster)
            if (edits.length === 0) return
            applied = yield* writer.write(applyEdits(store, revision, edits))
            if (roster.revision === revision) yield* reload
          }
          // A change of policy or access may let a waiting pull take mail.
          writer.retryParked()
        },
        (edit) => editing.withPermit(edit),
      ),
      mail: makeMailboxes(store, receipts),
      attempts: makeAttempts(store),
      hosts: {
        ...hosts,
        beat: (host, report) => {
          isHost = true
          return hosts.beat(host, report)
        },
      },
      tasks: { ...makeTasks(store), ...makeWaits(store, receipts) },
      history: makeHistory(store),
      guards: makeGuards(store),
      approvals: makeApprovals(store),
      creations: makeCreations(store),
      subscribe: listeners.subscribe,
    })
  }),
)

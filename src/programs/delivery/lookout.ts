import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import { Settings } from "../../services/Config.ts"
import type { JournalError } from "../../services/Errors.ts"
import type { Harness, Observer, Sighting } from "../../services/Harness.ts"
import { Host, Processes } from "../../services/Host.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { askPerson } from "../approvals/askPerson.ts"
import { enroll, isHeldElsewhere, sightedMember } from "../enrollment.ts"
import { makeSignal } from "../listeners.ts"
import { world, type WorldServices } from "../presence.ts"

/** Keeps the journal in step with what the harnesses report. */
export interface Lookout {
  readonly enroll: Effect.Effect<void, JournalError>
  readonly watch: (harness: Harness) => Effect.Effect<void, never, Scope.Scope>
  readonly note: (harness: Harness, sighting: Sighting) => void
  readonly enrollWith: (harness: Harness, sighting: Sighting | undefined) => Effect.Effect<void, JournalError>
  readonly syncChains: Effect.Effect<void, JournalError>
}

export const makeLookout = Effect.fnUntraced(function* (): Effect.fn.Return<
  Lookout,
  never,
  WorldServices | Scope.Scope
> {
  const journal = yield* Journal
  const { roster } = journal
  const services = Context.pick(Settings, Journal, Host, Processes)(yield* Effect.context<WorldServices>())
  const { host } = yield* world
  /** Sightings that the journal does not have yet, at most one for each conversation. */
  const pending = new Map<Harness, Map<string, Sighting>>()
  /** A prompt starts a new chain, which makes any work beside it irrelevant. */
  const chainNews = new Map<MemberKey, "prompted" | "worked">()
  const syncing = Semaphore.makeUnsafe(1)
  const due = makeSignal()

  const note = (harness: Harness, sighting: Sighting): void => {
    const sightings = pending.get(harness)
    const known = Object.entries(sighting).filter(([, value]) => value !== undefined)
    sightings?.set(sighting.nativeId, {
      ...sightings.get(sighting.nativeId),
      ...(Object.fromEntries(known) as Sighting),
    })
  }

  const syncChains = Effect.suspend(() =>
    chainNews.size === 0
      ? Effect.void
      : Effect.gen(function* () {
          for (const [member, what] of chainNews) {
            yield* journal.guards.note(member, what)
            if (chainNews.get(member) === what) chainNews.delete(member)
          }
        }).pipe((sync) => syncing.withPermit(sync)),
  )

  const flush = Effect.gen(function* () {
    yield* syncChains
    const current = yield* world
    for (const [harness, sightings] of pending) {
      if (sightings.size === 0) continue
      let planned: Array<Sighting> = []
      yield* journal.edit(() => Effect.sync(() => enroll(current, harness, (planned = [...sightings.values()]))))
      for (const sighting of planned) {
        const member = sightedMember(current, harness, sighting)
        // If it is open here as well as in its holder, this host takes over when that one lets go.
        const contested = member && isHeldElsewhere(current, member) && (sighting.presence ?? "unloaded") !== "unloaded"
        if (!contested && sightings.get(sighting.nativeId) === sighting) sightings.delete(sighting.nativeId)
      }
    }
  }).pipe(Effect.provideContext(services))

  const observer = (harness: Harness): Observer => {
    const tell = (what: "prompted" | "worked") => (nativeId: string) => {
      const key = roster.byNativeId(harness.name, nativeId)?.key
      if (key !== undefined && chainNews.get(key) !== "prompted") chainNews.set(key, what)
      due.raise()
    }
    return {
      known: () =>
        roster.members.filter(
          (member) => !member.remote && member.harness === harness.name && member.site === (harness.site ?? null),
        ),
      seen: (sighting) => {
        note(harness, sighting)
        due.raise()
      },
      decide: (prompt) => Effect.provideContext(askPerson(harness.name, prompt), services),
      warn: (text) => host.warn(harness.name, text),
      prompted: tell("prompted"),
      worked: tell("worked"),
    }
  }

  yield* journal.subscribe((change) => change.roster && due.raise())
  yield* host.supervise("members", Effect.forever(Effect.andThen(flush, due.wait)))

  return {
    enroll: flush,
    watch: Effect.fnUntraced(function* (harness) {
      yield* Effect.acquireRelease(
        Effect.sync(() => pending.set(harness, new Map())),
        // What it reported as it ended, such as letting go of a conversation, still counts.
        () => Effect.map(Effect.ignore(flush), () => pending.delete(harness)),
      )
      yield* host.supervise(harness.name, harness.watch(observer(harness)))
    }),
    note,
    syncChains,
    enrollWith: (harness, sighting) =>
      Effect.suspend(() => {
        if (sighting !== undefined) note(harness, sighting)
        return flush
      }),
  }
})

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Settings } from "../../services/Config.ts"
import type { JournalError } from "../../services/Errors.ts"
import type { Harness, Observer, Sighting } from "../../services/Harness.ts"
import { Host, Processes } from "../../services/Host.ts"
import { Journal } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import type { Chain } from "../../services/Message.ts"
import { askPerson } from "../approvals/askPerson.ts"
import { enroll, isHeldElsewhere, sightedMember } from "../enrollment.ts"
import { makeSignal } from "../listeners.ts"
import { world, type WorldServices } from "../presence.ts"
import type { Route } from "./courier.ts"

/** Keeps the roster in step with the harnesses, and remembers what last woke each conversation. */
export interface Lookout {
  readonly enroll: Effect.Effect<void, JournalError>
  readonly watch: (harness: Harness) => Effect.Effect<void, never, Scope.Scope>
  readonly note: (harness: Harness, sighting: Sighting) => void
  readonly cause: (member: MemberKey) => Chain | undefined
  readonly route: (harness: Harness, member: MemberKey) => Pick<Route, "enroll" | "woken" | "cause">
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
  const causes = new Map<MemberKey, Chain>()
  const due = makeSignal()

  const note = (harness: Harness, sighting: Sighting): void => {
    const sightings = pending.get(harness)
    const known = Object.entries(sighting).filter(([, value]) => value !== undefined)
    sightings?.set(sighting.nativeId, {
      ...sightings.get(sighting.nativeId),
      ...(Object.fromEntries(known) as Sighting),
    })
  }

  const flush = Effect.gen(function* () {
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
    const keyOf = (nativeId: string): MemberKey => roster.byNativeId(harness.name, nativeId)?.key ?? -1
    return {
      known: () =>
        roster.members.filter(
          (member) => !member.remote && member.harness === harness.name && member.site === (harness.site ?? null),
        ),
      seen: (sighting) => {
        note(harness, sighting)
        due.raise()
      },
      decide: (prompt) => Effect.provideContext(askPerson(prompt), services),
      warn: (text) => host.warn(harness.name, text),
      prompted: (nativeId) => void causes.delete(keyOf(nativeId)),
      worked: (nativeId) => {
        const cause = causes.get(keyOf(nativeId))
        if (cause !== undefined) causes.set(keyOf(nativeId), { hop: cause.hop, chatter: 0 })
      },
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
    cause: (member) => causes.get(member),
    route: (harness, member) => ({
      enroll: (sighting) =>
        Effect.suspend(() => {
          if (sighting !== undefined) note(harness, sighting)
          return flush
        }),
      woken: (mail) => {
        const waking = mail.filter(({ mode }) => mode !== "quiet")
        const deepest = (field: keyof Chain): number => Math.max(0, ...waking.map((message) => message[field]))
        causes.set(member, { hop: deepest("hop"), chatter: deepest("chatter") })
      },
      cause: () => causes.get(member),
    }),
  }
})

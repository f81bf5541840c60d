import type { PgClient } from "@effect/sql-pg/PgClient"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { randomUUID } from "node:crypto"
import { digest } from "../../programs/ids.ts"
import { makeSignal } from "../../programs/listeners.ts"
import type { Database } from "./Database.ts"
import { SILENT_MS } from "./pgConnection.ts"

const RECONNECT_MS = 250
/** PostgreSQL takes 8,000 bytes. Past this many members, listeners look at everything. */
const MAX_MEMBERS = 500

/** Every notification wakes every host. Past a burst, each host spaces its own, and more so in a larger team. */
const BURST = 32
const spacingMs = (hosts: number): number => Math.min(2 * hosts * hosts, 500)

const Payload = Schema.Struct({
  from: Schema.String,
  members: Schema.Array(Schema.Int),
  roster: Schema.Boolean,
  expiry: Schema.Boolean,
  requests: Schema.Boolean,
})
const decodePayload = Schema.decodeUnknownOption(Schema.fromJsonString(Payload))

/** Tells the team's other processes what was committed. What commits during one notification shares the next. */
export const openSignal = Effect.fnUntraced(function* (
  client: PgClient,
  teamId: string,
): Effect.fn.Return<Pick<Database["Service"], "ring" | "onRing">, never, Scope.Scope> {
  const channel = `agent_relay_${digest(teamId).slice(0, 16)}`
  const from = randomUUID()
  const due = makeSignal()
  let unsent: Omit<typeof Payload.Type, "from"> | undefined

  let hosts = 1

  const flush = Effect.suspend(() => {
    const change = unsent
    unsent = undefined
    if (change === undefined) return Effect.void
    const members = [...new Set(change.members)]
    const told = members.length > MAX_MEMBERS ? { members: [], roster: true } : { members }
    return Effect.ignore(client.notify(channel, JSON.stringify({ ...change, ...told, from })))
  })
  // A command that writes and exits has rung just before.
  yield* Effect.addFinalizer(() => Effect.timeoutOption(Effect.interruptible(flush), 1000))
  yield* Effect.gen(function* () {
    for (let paidUntil = 0; ;) {
      yield* due.wait
      yield* Effect.uninterruptible(flush)
      const now = yield* Clock.currentTimeMillis
      paidUntil = Math.max(paidUntil, now - BURST * spacingMs(hosts)) + spacingMs(hosts)
      if (paidUntil > now) yield* Effect.sleep(Math.min(paidUntil - now, spacingMs(hosts)))
    }
  }).pipe(Effect.forkScoped)

  return {
    ring: (change, listening) => {
      hosts = listening
      unsent = {
        members: [...(unsent?.members ?? []), ...change.members],
        roster: change.roster || !!unsent?.roster,
        expiry: change.expiry || !!unsent?.expiry,
        requests: change.requests || !!unsent?.requests,
      }
      due.raise()
    },
    onRing: (listener) =>
      Effect.gen(function* () {
        const notifications = yield* client.listen(channel)
        // Anything may have been missed while nobody listened.
        listener(undefined)
        while (true) {
          const heard = yield* Effect.timeoutOption(Queue.takeAll(notifications), SILENT_MS / 3)
          // An empty notification keeps a sound connection from falling silent.
          if (Option.isNone(heard)) yield* client.notify(channel, "")
          for (const { payload } of Option.getOrElse(heard, () => [])) {
            const change = Option.getOrUndefined(decodePayload(payload))
            if (change && change.from !== from) listener({ ...change, members: new Set(change.members) })
          }
        }
      }).pipe(
        Effect.scoped,
        Effect.exit,
        Effect.andThen(Effect.sleep(RECONNECT_MS)),
        Effect.forever,
        Effect.forkScoped,
        Effect.asVoid,
      ),
  }
})

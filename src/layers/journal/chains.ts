import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Fragment } from "effect/sql/Statement"
import { type ChainTotal, countWake } from "../../programs/guards.ts"
import { freshMessageId } from "../../programs/ids.ts"
import type { Guards } from "../../services/Journal.ts"
import { hasTurns, type MemberKey } from "../../services/Member.ts"
import type { Chain, ChainLimit } from "../../services/Message.ts"
import type { Store } from "./Store.ts"
import type { Work } from "./writer.ts"

// The loop guard's memory: each chain's total, and what last woke each member.

export const causeOf = ({ sql }: Store, member: MemberKey): Effect.Effect<Chain | undefined, SqlError> =>
  Effect.map(sql<Chain>`SELECT chain, hop, chatter FROM causes WHERE member = ${member}`, ([cause]) => cause)

/**
 * Counts the wake that this mail is about to cause. If its chain has had its last wake, it gives false,
 * and moves the chain's mail past the limit on depth, where the gate holds it like any other.
 */
export const recordWake = (store: Store, member: MemberKey, mail: Fragment, limit: ChainLimit): Work<boolean> =>
  Effect.fnUntraced(function* (transaction) {
    const { sql, team, roster } = store
    const waking = yield* sql<Chain & { chain: string }>`
      SELECT COALESCE(chain, id) AS chain, hop, chatter FROM messages WHERE ${mail} AND mode <> 'quiet' ORDER BY hop DESC`
    const [deepest] = waking
    if (deepest === undefined) return true
    const { chain, hop } = deepest
    const chatter = Math.max(...waking.map((message) => message.chatter))
    if (hop > 1) {
      const [before = { wakes: 0, idleWakes: 0 }] = yield* sql<ChainTotal>`
        SELECT wakes, idle_wakes AS "idleWakes" FROM chains WHERE id = ${chain}`
      const total = countWake(before, deepest, limit)
      if (total === undefined) {
        const held = yield* sql<{ sender: MemberKey }>`
          UPDATE messages SET hop = ${limit.hop + 1}
          WHERE ${mail} AND mode <> 'quiet' AND hop > 1 AND COALESCE(chain, id) = ${chain} RETURNING sender`
        for (const { sender } of held) transaction.members.add(sender).add(member)
        return false
      }
      yield* sql`
        INSERT INTO chains (id, team, wakes, idle_wakes, updated_at)
        VALUES (${chain}, ${team}, ${total.wakes}, ${total.idleWakes}, ${transaction.now})
        ON CONFLICT (id) DO UPDATE SET wakes = excluded.wakes, idle_wakes = excluded.idle_wakes, updated_at = excluded.updated_at`
    }
    // An app's handler counts as work.
    const sinceWork = hasTurns(roster.byKey(member)) ? chatter : 0
    yield* sql`
      INSERT INTO causes (member, team, chain, hop, chatter) VALUES (${member}, ${team}, ${chain}, ${hop}, ${sinceWork})
      ON CONFLICT (member) DO UPDATE SET chain = excluded.chain, hop = excluded.hop, chatter = excluded.chatter`
    return true
  })

export const forgetCause = ({ sql }: Store, member: MemberKey): Effect.Effect<unknown, SqlError> =>
  sql`DELETE FROM causes WHERE member = ${member}`

/** The mail that is released together goes on as one new chain. */
export const restartChains = (
  { sql, team }: Store,
  limit: ChainLimit,
  recipient: MemberKey | undefined,
  sender?: MemberKey,
): Work<number> =>
  Effect.fnUntraced(function* (transaction) {
    const recipients =
      recipient === undefined
        ? sql`SELECT key FROM members WHERE team = ${team} AND delivery = 'push'`
        : sql`${recipient}`
    const released = yield* sql<{ recipient: MemberKey }>`
      UPDATE messages SET chain = ${freshMessageId(transaction.now)}, hop = 1, chatter = 1
      WHERE recipient IN (${recipients}) AND state = 'queued' AND (hop > ${limit.hop} OR chatter > ${limit.chatter})
      ${sender === undefined ? sql.literal("") : sql`AND sender = ${sender}`}
      RETURNING recipient`
    for (const row of released) transaction.members.add(row.recipient)
    return released.length
  })

export const makeChains = (store: Store): Pick<Guards, "restartChains" | "cause" | "note"> => {
  const { sql, read, write } = store
  const clearChatter = (member: MemberKey, { chain }: Chain): Effect.Effect<unknown, SqlError> =>
    Effect.andThen(
      sql`UPDATE causes SET chatter = 0 WHERE member = ${member}`,
      sql`UPDATE chains SET idle_wakes = 0 WHERE id = ${chain}`,
    )
  return {
    restartChains: (limit, recipient) => write(restartChains(store, limit, recipient)),
    cause: (member) => read(causeOf(store, member)),
    // Most prompts and tool calls change nothing, and then cost no commit.
    note: Effect.fnUntraced(function* (member, what) {
      const cause = yield* read(causeOf(store, member))
      if (cause === undefined || (what === "worked" && cause.chatter === 0)) return
      yield* write(() => (what === "prompted" ? forgetCause(store, member) : clearChatter(member, cause)))
    }),
  }
}

import * as Effect from "effect/Effect"
import type { Guards, Held } from "../../services/Journal.ts"
import { type MemberKey, workspaceOf } from "../../services/Member.ts"
import type { Chain } from "../../services/Message.ts"
import type { Store } from "./Store.ts"
import type { Work } from "./writer.ts"

export const restartChains = (
  { sql, team }: Store,
  limit: Chain,
  recipient: MemberKey | undefined,
  sender?: MemberKey,
): Work<number> =>
  Effect.fnUntraced(function* (transaction) {
    const recipients =
      recipient === undefined
        ? sql`SELECT key FROM members WHERE team = ${team} AND delivery = 'push'`
        : sql`${recipient}`
    const released = yield* sql<{ recipient: MemberKey }>`
      UPDATE messages SET hop = 1, chatter = 1
      WHERE recipient IN (${recipients}) AND state = 'queued' AND (hop > ${limit.hop} OR chatter > ${limit.chatter})
      ${sender === undefined ? sql.literal("") : sql`AND sender = ${sender}`}
      RETURNING recipient`
    for (const row of released) transaction.members.add(row.recipient)
    return released.length
  })

export const makeGuards = (store: Store): Guards => {
  const { sql, team, read, write } = store
  return {
    isWelcome: (sender, recipient) =>
      Effect.map(
        read(sql`
          SELECT 1 FROM contacts WHERE sender = ${recipient.key} AND recipient = ${sender.key}
          UNION ALL SELECT 1 FROM consents
          WHERE team = ${team} AND from_workspace = ${workspaceOf(sender)} AND to_workspace = ${workspaceOf(recipient)}`),
        (rows) => rows.length > 0,
      ),
    held: ({ recipient, trust, chain }) =>
      read(sql<Held>`
        SELECT hold, oldest.sender, id AS "firstId" FROM (
          SELECT CASE WHEN trust < ${trust} THEN 'consent' ELSE 'hops' END AS hold, sender, MIN(seq) AS seq FROM messages
          WHERE recipient = ${recipient} AND state = 'queued'
          AND (trust < ${trust} ${chain ? sql`OR hop > ${chain.hop} OR chatter > ${chain.chatter}` : sql.literal("")})
          GROUP BY 1, 2
        ) AS oldest JOIN messages ON messages.seq = oldest.seq`),
    restartChains: (limit, recipient) => write(restartChains(store, limit, recipient)),
  }
}

import * as Effect from "effect/Effect"
import type { Guards, Held } from "../../services/Journal.ts"
import { workspaceOf } from "../../services/Member.ts"
import { makeChains } from "./chains.ts"
import type { Store } from "./Store.ts"

export const makeGuards = (store: Store): Guards => {
  const { sql, team, read } = store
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
    ...makeChains(store),
  }
}

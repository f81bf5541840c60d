import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Fragment } from "effect/sql/Statement"
import type { Creation, Creations } from "../../services/Journal.ts"
import type { Stored } from "../../services/Mailboxes.ts"
import { readerOf, toColumns } from "./rows.ts"
import type { Store } from "./Store.ts"

const creations = readerOf<Creation>([
  "id",
  "harness",
  "site",
  "cwd",
  "title",
  "access",
  "host",
  "member",
  "error",
  "createdAt",
])

export const makeCreations = ({ sql, team, roster, read, write }: Store): Creations => {
  const select = (condition: Fragment): Stored<Array<Creation>> =>
    read(creations.from(sql`SELECT ${creations.columns} FROM creations WHERE ${condition}`))
  const change = <A>(statement: Effect.Effect<A, SqlError>): Stored<A> =>
    write((transaction) => {
      transaction.requests = true
      return statement
    })

  return {
    request: (creation, limit) =>
      change(
        Effect.gen(function* () {
          const counted = yield* sql<{ id: string; counts: number }>`
            SELECT creations.id, CASE WHEN error IS NULL AND gone IS NULL THEN 1 ELSE 0 END AS counts
            FROM creations LEFT JOIN members ON members.key = member WHERE creations.team = ${team}`
          if (counted.some(({ id }) => id === creation.id)) return true
          if (counted.filter(({ counts }) => counts === 1).length >= limit) return false
          yield* sql`INSERT INTO creations ${sql.insert(toColumns({ ...creation, team, machine: roster.machine }))}`
          return true
        }),
      ),
    get: (id) => Effect.map(select(sql`id = ${id}`), ([creation]) => creation),
    unclaimed: select(sql`team = ${team} AND machine = ${roster.machine} AND host IS NULL`),
    claim: (id, host) =>
      Effect.map(
        change(sql`UPDATE creations SET host = ${host} WHERE id = ${id} AND host IS NULL RETURNING id`),
        (rows) => rows.length > 0,
      ),
    finish: (id, { member, error }) =>
      Effect.asVoid(change(sql`UPDATE creations SET member = ${member}, error = ${error} WHERE id = ${id}`)),
    withdraw: (id) =>
      Effect.asVoid(change(sql`DELETE FROM creations WHERE id = ${id} AND (host IS NULL OR error IS NOT NULL)`)),
  }
}

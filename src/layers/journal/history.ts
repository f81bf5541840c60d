import * as Effect from "effect/Effect"
import type { Fragment } from "effect/sql/Statement"
import type { History, HistoryFilter } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import { State } from "../../services/Message.ts"
import { makePrune } from "./prune.ts"
import { messageColumns, mailFrom, within } from "./rows.ts"
import { containing, indexMore, matching } from "./search.ts"
import type { Store } from "./Store.ts"
import { phrasesOf } from "./terms.ts"

/** A query with no letter, digit or emoji is in no index, and is looked for in this many of the newest messages. */
const SCAN_DEPTH = 20_000
const FEW = 2000

export const makeHistory = (store: Store): History => {
  const { sql, team, read } = store
  const index = indexMore(store)
  const everything = sql.literal("TRUE")

  /** Hides conditions from the planner, which would otherwise gather a member's whole history by them, and sort it. */
  const asFilter = (conditions: ReadonlyArray<Fragment>): Fragment =>
    sql`CASE WHEN ${sql.and(conditions)} THEN TRUE ELSE FALSE END`

  const conditionsOf = ({ party, with: other, state }: HistoryFilter): Array<Fragment> =>
    [
      sql`team = ${team}`,
      party &&
        sql`(sender = ${party.key} OR (recipient = ${party.key} AND (trust >= ${party.trust} OR state = 'accepted')))`,
      other !== undefined && sql`${other} IN (sender, recipient)`,
      state && sql`state = ${state}`,
    ].filter((condition) => !!condition)

  /**
   * Index ranges in `seq` order that together hold the mail, so that a page costs the same however
   * long the history is. `size` is how much mail they hold.
   */
  const sourcesOf = Effect.fnUntraced(function* ({ taskId, state }: HistoryFilter, parties: ReadonlyArray<MemberKey>) {
    if (taskId !== undefined) return { sources: [sql`task_id = ${taskId}`], size: 0 }
    if (parties.length === 0 && state === undefined) return { sources: [everything], size: Infinity }
    const tallies = yield* read(sql<{ state: State; member: MemberKey; sent: number; received: number }>`
      SELECT state, member, sent, received FROM tallies
      WHERE team = ${team} AND ${sql.in("state", state ? [state] : State.literals)} AND ${sql.in("member", parties.length > 0 ? parties : [0])}`)
    const sizeOf = (key: MemberKey): number =>
      tallies.reduce((sum, row) => sum + (row.member === key ? row.sent + row.received : 0), 0)
    const [smaller = 0] = parties.toSorted((a, b) => sizeOf(a) - sizeOf(b))
    const size = sizeOf(smaller)
    if (parties.length === 0) {
      // Where a state is common the newest mail soon has it. A rare one is found through its recipients.
      const recipients = sql`state = ${state} AND recipient IN (SELECT member FROM tallies WHERE team = ${team} AND state = ${state} AND received > 0)`
      return { sources: [size > SCAN_DEPTH ? everything : recipients], size }
    }
    const sources = tallies
      .filter(({ member }) => member === smaller)
      .flatMap((row) => [
        ...(row.sent > 0 ? [sql`sender = ${smaller} AND state = ${row.state}`] : []),
        ...(row.received > 0 ? [sql`recipient = ${smaller} AND state = ${row.state}`] : []),
      ])
    return { sources, size }
  })

  const queriesOf = Effect.fnUntraced(function* (filter: HistoryFilter) {
    const query = filter.query?.trim() ?? ""
    const before = filter.beforeSeq ?? Number.MAX_SAFE_INTEGER
    const parties = [filter.party?.key, filter.with].filter((key) => key !== undefined)
    const conditions = conditionsOf(filter)
    const { sources, size } = yield* sourcesOf(filter, parties)
    const phrases = phrasesOf(query)
    if (phrases.length > 0) {
      while (yield* index);
      // The index knows a message's parties, but not its state or its task.
      const few = size <= FEW && (filter.state ?? filter.taskId) !== undefined
      return (few ? sources : [everything]).map((source) =>
        matching(store, { phrases, parties }, sql.and([source, asFilter(conditions)]), before, few),
      )
    }
    const scanned =
      query === ""
        ? everything
        : sql`seq > (SELECT MAX(seq) FROM messages) - ${SCAN_DEPTH} AND ${containing(store, query)}`
    return sources.map(
      (source) =>
        sql`SELECT seq FROM messages WHERE ${source} AND seq < ${before} AND ${asFilter(conditions)} AND ${scanned} ORDER BY seq DESC`,
    )
  })

  return {
    index,
    prune: makePrune(store),
    from: (seq) =>
      read(
        mailFrom(
          sql`SELECT ${messageColumns} FROM messages WHERE seq >= ${seq} AND team = ${team} ORDER BY seq LIMIT 100`,
        ),
      ).pipe(Effect.flatMap(store.named)),
    list: Effect.fnUntraced(function* (filter) {
      const found = yield* Effect.forEach(yield* queriesOf(filter), (query) =>
        read(sql<{ seq: number }>`${query} LIMIT ${filter.limit}`),
      )
      const seqs = found
        .flat()
        .map(({ seq }) => seq)
        .sort((a, b) => b - a)
        .slice(0, filter.limit)
      const sizes = yield* read(sql<{ seq: number; bytes: number }>`
        SELECT seq, length(body) AS bytes FROM messages WHERE ${sql.in("seq", seqs)} ORDER BY seq DESC`)
      const page = within(sizes, filter.maxBytes).map(({ seq }) => seq)
      const rows = yield* read(mailFrom(sql`SELECT ${messageColumns} FROM messages WHERE ${sql.in("seq", page)}`))
      return {
        mail: yield* store.named(rows.reverse()),
        isLast: page.length === seqs.length && seqs.length < filter.limit,
      }
    }),
  }
}

import * as Effect from "effect/Effect"
import type * as SqlClient from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { randomUUID } from "node:crypto"
import type { Hosts } from "../../services/Journal.ts"
import type { MemberKey } from "../../services/Member.ts"
import type { HostRecord, HostReport, Lock, RosterEdit, Team } from "../../services/Roster.ts"
import type { RosterCache, StoredMember } from "./RosterCache.ts"
import { readerOf, toColumns } from "./rows.ts"
import type { Store } from "./Store.ts"
import type { Work } from "./writer.ts"

const members = readerOf<StoredMember>([
  "key",
  "uid",
  "machine",
  "id",
  "generation",
  "harness",
  "delivery",
  "origin",
  "nativeId",
  "alias",
  "title",
  "cwd",
  "site",
  "holder",
  "presence",
  "access",
  "accessLimit",
  "failures",
  "failedTurn",
  "obstacle",
  "gone",
  "tokenHash",
  "policy",
  "paused",
  "activeAt",
  "promptedAt",
  "openedAt",
  "woken",
])

const readHosts = (sql: SqlClient.SqlClient, team: number): Effect.Effect<Array<HostRecord>, SqlError> =>
  Effect.map(
    sql<Omit<HostRecord, "report"> & { report: string }>`
      SELECT id, machine, process, heartbeat_at AS "heartbeatAt", report FROM hosts WHERE team = ${team} ORDER BY id`,
    (rows) => rows.map((row) => ({ ...row, report: JSON.parse(row.report) as HostReport })),
  )

/** Brings the cache up to date, reading only the members that changed. Gives their keys. */
export const loadRoster = Effect.fnUntraced(function* (
  sql: SqlClient.SqlClient,
  team: number,
  cache: RosterCache,
): Effect.fn.Return<Array<MemberKey>, SqlError> {
  const [head] = yield* sql<Team & Lock & { revision: number }>`
    SELECT revision, paused, codex_member AS "codexMember", holder, epoch
    FROM teams JOIN machines ON team = key WHERE key = ${team} AND name = ${cache.machine}`
  const hosts = yield* readHosts(sql, team)
  if (head === undefined) return []
  const changed =
    head.revision === cache.revision
      ? []
      : yield* members.from(sql`
          SELECT ${members.columns} FROM members
          WHERE team = ${team} AND revision > ${cache.revision} ORDER BY revision, generation`)
  for (const member of changed) cache.put(member)
  cache.revision = head.revision
  cache.team = { paused: head.paused, codexMember: head.codexMember }
  cache.lock = { holder: head.holder, epoch: head.epoch }
  cache.hosts = hosts.filter(({ machine }) => machine === cache.machine)
  cache.remoteHosts = hosts.filter(({ machine }) => machine !== cache.machine)
  return changed.map((member) => member.key)
})

/** Gives false, and writes nothing, if the roster is no longer at the revision that the edits were planned on. */
export const applyEdits = (
  { sql, team, roster }: Store,
  planned: number,
  edits: ReadonlyArray<RosterEdit>,
): Work<boolean> =>
  Effect.fnUntraced(function* (transaction) {
    const revision = planned + 1
    transaction.roster = true
    const won =
      yield* sql`UPDATE teams SET revision = ${revision} WHERE key = ${team} AND revision = ${planned} RETURNING key`
    if (won.length === 0) return false
    transaction.announce = true
    for (const edit of edits) {
      if ("add" in edit) {
        const member = { ...edit.add, uid: randomUUID(), machine: roster.machine, team, revision }
        yield* sql`INSERT INTO members ${sql.insert(toColumns(member))}`
      } else if ("key" in edit) {
        yield* sql`UPDATE members SET ${sql.update(toColumns({ ...edit.set, revision }))} WHERE key = ${edit.key}`
      } else if ("paused" in edit.team) {
        yield* sql`UPDATE teams SET paused = ${edit.team.paused} WHERE key = ${team}`
      } else {
        yield* sql`UPDATE machines SET codex_member = ${edit.team.codexMember} WHERE team = ${team} AND name = ${roster.machine}`
      }
    }
    return true
  })

export const makeHosts = ({ sql, team, roster, write }: Store): Hosts => ({
  beat: (host, report) =>
    write(
      Effect.fnUntraced(function* (transaction) {
        const text = JSON.stringify(report)
        yield* sql`
          INSERT INTO hosts (id, team, machine, process, heartbeat_at, report)
          VALUES (${host.id}, ${team}, ${roster.machine}, ${host.process}, ${transaction.now}, ${text})
          ON CONFLICT (id) DO UPDATE SET heartbeat_at = excluded.heartbeat_at, report = excluded.report`
        transaction.roster = true
        transaction.announce ||= text !== JSON.stringify(roster.hosts.find(({ id }) => id === host.id)?.report)
      }),
    ),
  remove: (ids) =>
    write(
      Effect.fnUntraced(function* (transaction) {
        yield* sql`DELETE FROM hosts WHERE ${sql.in("id", ids)}`
        yield* sql`UPDATE machines SET holder = NULL WHERE team = ${team} AND ${sql.in("holder", ids)}`
        yield* sql`DELETE FROM creations WHERE member IS NULL AND ${sql.in("host", ids)}`
        yield* sql`DELETE FROM waits WHERE ${sql.in("host", ids)}`
        yield* sql`
          UPDATE approvals SET state = 'closed', decided_by = 'its host stopped', decided_at = ${transaction.now}
          WHERE team = ${team} AND state = 'pending' AND ${sql.in("host", ids)}`
        transaction.roster = transaction.requests = transaction.announce = true
      }),
    ),
  acquire: (id, isGone) =>
    write(
      Effect.fnUntraced(function* (transaction) {
        transaction.roster = true
        const here = sql`team = ${team} AND name = ${roster.machine}`
        const [lock = roster.lock] = yield* sql<Lock>`SELECT holder, epoch FROM machines WHERE ${here}`
        const holder = (yield* readHosts(sql, team)).find((host) => host.id === lock.holder)
        if (holder !== undefined && !isGone(holder)) return lock
        const [taken = lock] = yield* sql<Lock>`
          UPDATE machines SET holder = ${id}, epoch = epoch + 1 WHERE ${here} AND epoch = ${lock.epoch}
          RETURNING holder, epoch`
        transaction.announce = true
        return taken
      }),
    ),
})

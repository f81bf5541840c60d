import * as Effect from "effect/Effect"
import * as SqlClient from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"

const run = (...statements: ReadonlyArray<string>): Effect.Effect<void, SqlError, SqlClient.SqlClient> =>
  SqlClient.SqlClient.use((sql) => Effect.forEach(statements, (text) => sql.unsafe(text).unprepared, { discard: true }))

/** Member 0 stands for the whole team. */
const tally = (row: "NEW" | "OLD", by: 1 | -1): string => `
  INSERT INTO tallies (team, state, member, sent, received)
  VALUES (${row}.team, ${row}.state, 0, 0, ${by}),
         (${row}.team, ${row}.state, ${row}.sender, ${by}, 0),
         (${row}.team, ${row}.state, ${row}.recipient, 0, ${by})
  ON CONFLICT DO UPDATE SET sent = sent + excluded.sent, received = received + excluded.received;`

/** The SQLite schema. A released migration never changes; add the next number instead. */
export const migrations = {
  "1_init": run(
    `CREATE TABLE teams (
      key INTEGER PRIMARY KEY,
      id TEXT NOT NULL UNIQUE,
      revision INTEGER NOT NULL DEFAULT 0,
      paused INTEGER NOT NULL DEFAULT 0,
      codex_member TEXT
    ) STRICT`,
    `CREATE TABLE members (
      key INTEGER PRIMARY KEY,
      team INTEGER NOT NULL,
      revision INTEGER NOT NULL,
      id TEXT NOT NULL,
      generation INTEGER NOT NULL DEFAULT 1,
      harness TEXT NOT NULL,
      delivery TEXT NOT NULL,
      origin TEXT NOT NULL,
      native_id TEXT,
      alias TEXT,
      title TEXT,
      cwd TEXT,
      site TEXT,
      holder TEXT,
      presence TEXT NOT NULL DEFAULT 'idle',
      access TEXT,
      obstacle TEXT,
      gone TEXT,
      token_hash TEXT,
      policy TEXT NOT NULL DEFAULT 'default',
      paused INTEGER NOT NULL DEFAULT 0,
      active_at INTEGER NOT NULL,
      prompted_at INTEGER,
      UNIQUE (team, id, generation)
    ) STRICT`,
    `CREATE INDEX members_by_revision ON members (team, revision)`,
    `CREATE TABLE hosts (
      id TEXT PRIMARY KEY,
      team INTEGER NOT NULL,
      process TEXT NOT NULL,
      heartbeat_at INTEGER NOT NULL,
      report TEXT NOT NULL
    ) STRICT, WITHOUT ROWID`,
    `CREATE TABLE locks (team INTEGER PRIMARY KEY, holder TEXT, epoch INTEGER NOT NULL) STRICT`,
    // The body is last, so that reading any other column never walks its overflow pages.
    // It is bytes, because a text column would end at the first NUL.
    `CREATE TABLE messages (
      seq INTEGER PRIMARY KEY,
      id TEXT NOT NULL UNIQUE,
      team INTEGER NOT NULL,
      sender INTEGER NOT NULL,
      recipient INTEGER NOT NULL,
      address TEXT NOT NULL,
      copies INTEGER NOT NULL,
      kind TEXT NOT NULL,
      mode TEXT NOT NULL,
      state TEXT NOT NULL DEFAULT 'queued',
      task_id TEXT,
      reply_to TEXT,
      answers TEXT,
      outcome TEXT,
      automatic INTEGER NOT NULL,
      trust INTEGER NOT NULL,
      hop INTEGER NOT NULL,
      chatter INTEGER NOT NULL,
      attempt TEXT,
      delivered_by TEXT,
      settled_at INTEGER,
      settled_by TEXT,
      reason TEXT,
      created_at INTEGER NOT NULL,
      expires_at INTEGER,
      body BLOB NOT NULL
    ) STRICT`,
    // A usual send writes these two indexes and that of the id. The partial ones cost it nothing.
    `CREATE INDEX messages_by_recipient ON messages (recipient, state)`,
    `CREATE INDEX messages_by_sender ON messages (sender, state)`,
    `CREATE INDEX messages_by_attempt ON messages (attempt) WHERE attempt IS NOT NULL`,
    `CREATE INDEX messages_by_mode ON messages (recipient, mode) WHERE state = 'queued' AND mode <> 'followup'`,
    `CREATE INDEX messages_by_expiry ON messages (team, expires_at) WHERE state = 'queued' AND expires_at IS NOT NULL`,
    `CREATE INDEX messages_by_task ON messages (task_id) WHERE task_id IS NOT NULL`,
    `CREATE INDEX open_tasks ON messages (recipient, sender) WHERE kind = 'task' AND outcome IS NULL`,
    // Counting never reads the messages, so it costs the same with a million of them.
    `CREATE TABLE tallies (
      team INTEGER NOT NULL,
      state TEXT NOT NULL,
      member INTEGER NOT NULL,
      sent INTEGER NOT NULL,
      received INTEGER NOT NULL,
      PRIMARY KEY (team, state, member)
    ) STRICT, WITHOUT ROWID`,
    `CREATE TRIGGER tally_insert AFTER INSERT ON messages BEGIN ${tally("NEW", 1)} END`,
    `CREATE TRIGGER tally_update AFTER UPDATE OF state, recipient ON messages
      BEGIN ${tally("OLD", -1)} ${tally("NEW", 1)} END`,
    `CREATE TRIGGER tally_delete AFTER DELETE ON messages BEGIN ${tally("OLD", -1)} END`,
    `CREATE TABLE waits (
      id TEXT PRIMARY KEY,
      task TEXT NOT NULL,
      asker INTEGER NOT NULL,
      worker INTEGER NOT NULL,
      host TEXT NOT NULL,
      until INTEGER NOT NULL
    ) STRICT, WITHOUT ROWID`,
    `CREATE INDEX waits_by_asker ON waits (asker, task)`,
    `CREATE TABLE contacts (sender INTEGER NOT NULL, recipient INTEGER NOT NULL, PRIMARY KEY (sender, recipient)) STRICT, WITHOUT ROWID`,
    `CREATE TABLE consents (
      team INTEGER NOT NULL,
      from_workspace TEXT NOT NULL,
      to_workspace TEXT NOT NULL,
      PRIMARY KEY (team, from_workspace, to_workspace)
    ) STRICT, WITHOUT ROWID`,
    `CREATE TABLE approvals (
      seq INTEGER PRIMARY KEY,
      id TEXT NOT NULL UNIQUE,
      team INTEGER NOT NULL,
      kind TEXT NOT NULL,
      state TEXT NOT NULL,
      member INTEGER NOT NULL,
      sender INTEGER NOT NULL,
      host TEXT,
      cwd TEXT,
      created_at INTEGER NOT NULL,
      expires_at INTEGER,
      decided_by TEXT,
      decided_at INTEGER,
      answers TEXT NOT NULL,
      questions TEXT NOT NULL,
      detail TEXT NOT NULL
    ) STRICT`,
    `CREATE INDEX pending_approvals ON approvals (team) WHERE state = 'pending'`,
    // Filled in the background, up to `search_progress.seq`. It holds terms only, and no text.
    `CREATE VIRTUAL TABLE search USING fts5(terms, content = '', contentless_delete = 1, tokenize = 'ascii')`,
    `CREATE TABLE search_progress AS SELECT 0 AS seq`,
    `CREATE TABLE creations (
      id TEXT PRIMARY KEY,
      team INTEGER NOT NULL,
      harness TEXT NOT NULL,
      site TEXT,
      cwd TEXT NOT NULL,
      title TEXT NOT NULL,
      access TEXT,
      host TEXT,
      member INTEGER,
      error TEXT,
      created_at INTEGER NOT NULL
    ) STRICT, WITHOUT ROWID`,
    `CREATE TABLE attempts (
      id TEXT PRIMARY KEY,
      team INTEGER NOT NULL,
      member INTEGER NOT NULL,
      native_id TEXT NOT NULL,
      host TEXT,
      mode TEXT NOT NULL,
      state TEXT NOT NULL,
      task INTEGER NOT NULL,
      cancelled INTEGER NOT NULL,
      call_id TEXT,
      created_at INTEGER NOT NULL
    ) STRICT, WITHOUT ROWID`,
  ),
}

/** How one dialect spells what the tables need. */
export interface Spelling {
  /** A primary key that counts up. */
  readonly serial: string
  readonly integer: string
  readonly bytes: string
  /** The options of a table whose rows are numbered, and of one that is only read by its key. */
  readonly numbered: string
  readonly keyed: string
  /** Ends an index of messages so that its ranges are in `seq` order. */
  readonly bySeq: string
}

/** The tables of format 1, but for the triggers and the search index. */
export const tables = ({ serial, integer, bytes, numbered, keyed, bySeq }: Spelling): Array<string> => [
  `CREATE TABLE teams (
      key ${serial},
      id TEXT NOT NULL UNIQUE,
      revision ${integer} NOT NULL DEFAULT 0,
      paused ${integer} NOT NULL DEFAULT 0
    ) ${numbered}`,
  `CREATE TABLE members (
      key ${serial},
      team ${integer} NOT NULL,
      revision ${integer} NOT NULL,
      uid TEXT NOT NULL,
      machine TEXT NOT NULL,
      id TEXT NOT NULL,
      generation ${integer} NOT NULL DEFAULT 1,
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
      paused ${integer} NOT NULL DEFAULT 0,
      active_at ${integer} NOT NULL,
      prompted_at ${integer},
      UNIQUE (team, machine, id, generation)
    ) ${numbered}`,
  `CREATE INDEX members_by_revision ON members (team, revision)`,
  `CREATE TABLE hosts (
      id TEXT PRIMARY KEY,
      team ${integer} NOT NULL,
      machine TEXT NOT NULL,
      process TEXT NOT NULL,
      heartbeat_at ${integer} NOT NULL,
      report TEXT NOT NULL
    ) ${keyed}`,
  // `holder` and `epoch` are the machine's heartbeat lock.
  `CREATE TABLE machines (
      team ${integer} NOT NULL,
      name TEXT NOT NULL,
      holder TEXT,
      epoch ${integer} NOT NULL DEFAULT 0,
      codex_member TEXT,
      PRIMARY KEY (team, name)
    ) ${numbered}`,
  // The body is last, so that reading any other column never walks its overflow pages.
  // It is bytes, because a text column would end at the first NUL.
  `CREATE TABLE messages (
      seq ${serial},
      id TEXT NOT NULL UNIQUE,
      team ${integer} NOT NULL,
      sender ${integer} NOT NULL,
      recipient ${integer} NOT NULL,
      address TEXT NOT NULL,
      copies ${integer} NOT NULL,
      kind TEXT NOT NULL,
      mode TEXT NOT NULL,
      state TEXT NOT NULL DEFAULT 'queued',
      task_id TEXT,
      reply_to TEXT,
      answers TEXT,
      outcome TEXT,
      automatic ${integer} NOT NULL,
      trust ${integer} NOT NULL,
      hop ${integer} NOT NULL,
      chatter ${integer} NOT NULL,
      attempt TEXT,
      delivered_by TEXT,
      settled_at ${integer},
      settled_by TEXT,
      reason TEXT,
      created_at ${integer} NOT NULL,
      expires_at ${integer},
      body ${bytes} NOT NULL
    ) ${numbered}`,
  // A usual send writes these two indexes and that of the id. The partial ones cost it nothing.
  `CREATE INDEX messages_by_recipient ON messages (recipient, state${bySeq})`,
  `CREATE INDEX messages_by_sender ON messages (sender, state${bySeq})`,
  `CREATE INDEX messages_by_attempt ON messages (attempt) WHERE attempt IS NOT NULL`,
  `CREATE INDEX messages_by_mode ON messages (recipient, mode${bySeq}) WHERE state = 'queued' AND mode <> 'followup'`,
  `CREATE INDEX messages_by_expiry ON messages (team, expires_at) WHERE state = 'queued' AND expires_at IS NOT NULL`,
  `CREATE INDEX messages_by_task ON messages (task_id) WHERE task_id IS NOT NULL`,
  `CREATE INDEX open_tasks ON messages (recipient, sender) WHERE kind = 'task' AND outcome IS NULL`,
  // Counting never reads the messages, so it costs the same with a million of them.
  `CREATE TABLE tallies (
      team ${integer} NOT NULL,
      state TEXT NOT NULL,
      member ${integer} NOT NULL,
      sent ${integer} NOT NULL,
      received ${integer} NOT NULL,
      PRIMARY KEY (team, state, member)
    ) ${keyed}`,
  `CREATE TABLE waits (
      id TEXT PRIMARY KEY,
      task TEXT NOT NULL,
      asker ${integer} NOT NULL,
      worker ${integer} NOT NULL,
      host TEXT NOT NULL,
      until ${integer} NOT NULL
    ) ${keyed}`,
  `CREATE INDEX waits_by_asker ON waits (asker, task)`,
  `CREATE TABLE contacts (sender ${integer} NOT NULL, recipient ${integer} NOT NULL, PRIMARY KEY (sender, recipient)) ${keyed}`,
  `CREATE TABLE consents (
      team ${integer} NOT NULL,
      from_workspace TEXT NOT NULL,
      to_workspace TEXT NOT NULL,
      PRIMARY KEY (team, from_workspace, to_workspace)
    ) ${keyed}`,
  `CREATE TABLE approvals (
      seq ${serial},
      id TEXT NOT NULL UNIQUE,
      team ${integer} NOT NULL,
      kind TEXT NOT NULL,
      state TEXT NOT NULL,
      member ${integer} NOT NULL,
      sender ${integer} NOT NULL,
      host TEXT,
      cwd TEXT,
      created_at ${integer} NOT NULL,
      expires_at ${integer},
      decided_by TEXT,
      decided_at ${integer},
      answers TEXT NOT NULL,
      questions TEXT NOT NULL,
      detail TEXT NOT NULL
    ) ${numbered}`,
  `CREATE INDEX pending_approvals ON approvals (team) WHERE state = 'pending'`,
  // The search index is filled in the background, up to this message.
  `CREATE TABLE search_progress (seq ${integer} NOT NULL) ${numbered}`,
  `INSERT INTO search_progress (seq) VALUES (0)`,
  `CREATE TABLE creations (
      id TEXT PRIMARY KEY,
      team ${integer} NOT NULL,
      machine TEXT NOT NULL,
      harness TEXT NOT NULL,
      site TEXT,
      cwd TEXT NOT NULL,
      title TEXT NOT NULL,
      access TEXT,
      host TEXT,
      member ${integer},
      error TEXT,
      created_at ${integer} NOT NULL
    ) ${keyed}`,
  `CREATE TABLE attempts (
      id TEXT PRIMARY KEY,
      team ${integer} NOT NULL,
      member ${integer} NOT NULL,
      native_id TEXT NOT NULL,
      host TEXT,
      mode TEXT NOT NULL,
      state TEXT NOT NULL,
      task ${integer} NOT NULL,
      cancelled ${integer} NOT NULL,
      call_id TEXT,
      created_at ${integer} NOT NULL
    ) ${keyed}`,
]

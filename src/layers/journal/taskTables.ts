import type { Spelling } from "./tables.ts"

/**
 * Makes the rows of the tasks that format 2 kept in its messages. `outcomes` is a table with each task's `id`, and
 * an `outcome` that is null, the id of a message, or `cancelled`. Migration and import both come through here.
 */
export const tasksFromFormat2 = (outcomes: string): string => `
  INSERT INTO tasks (id, team, kind, asker, worker, state, stage, outcome, reason, created_at, updated_at, due_at)
  SELECT task.id, task.team, 'task', task.sender, task.recipient,
    CASE WHEN old.outcome = 'cancelled' THEN 'cancelled' WHEN answer.kind = 'failed' THEN 'failed'
      WHEN old.outcome IS NOT NULL THEN 'answered'
      WHEN task.state = 'accepted' OR attempts.id IS NOT NULL THEN 'working' ELSE 'queued' END,
    CASE WHEN old.outcome = 'cancelled' AND attempts.id IS NOT NULL AND attempts.call_id IS NULL THEN 'stopping'
      WHEN old.outcome IS NOT NULL THEN 'ended'
      WHEN task.state = 'accepted' OR attempts.id IS NOT NULL THEN 'turn' ELSE 'queued' END,
    NULLIF(old.outcome, 'cancelled'),
    CASE WHEN old.outcome = 'cancelled' THEN 'The task was cancelled.' END,
    task.created_at, COALESCE(answer.created_at, task.settled_at, task.created_at),
    CASE WHEN old.outcome IS NULL THEN COALESCE(task.settled_at, task.created_at) + 600000 END
  FROM messages AS task JOIN ${outcomes} AS old ON old.id = task.id
  LEFT JOIN messages AS answer ON answer.id = old.outcome LEFT JOIN attempts ON attempts.id = task.attempt
  WHERE task.kind = 'task' ORDER BY task.seq`

/** From format 2 to format 3, in which tasks and the loop guard have tables of their own. */
export const taskTables = ({ serial, integer, numbered, keyed, bySeq }: Spelling): Array<string> => [
  `CREATE TABLE tasks (
      seq ${serial},
      id TEXT NOT NULL UNIQUE,
      team ${integer} NOT NULL,
      kind TEXT NOT NULL CHECK (kind IN ('task', 'question')),
      asker ${integer} NOT NULL,
      worker ${integer} NOT NULL,
      parent TEXT,
      asked_in TEXT,
      state TEXT NOT NULL
        CHECK (state IN ('queued', 'working', 'waiting', 'needs_input', 'answered', 'failed', 'cancelled')),
      stage TEXT NOT NULL CHECK ((stage IN ('stopping', 'ended')) = (state IN ('answered', 'failed', 'cancelled'))),
      question TEXT,
      outcome TEXT CHECK (state = 'cancelled' OR (outcome IS NOT NULL) = (state IN ('answered', 'failed'))),
      revision ${integer} NOT NULL DEFAULT 0,
      created_at ${integer} NOT NULL,
      updated_at ${integer} NOT NULL,
      due_at ${integer},
      reason TEXT,
      memory TEXT NOT NULL DEFAULT '{}',
      progress TEXT
    ) ${numbered}`,
  tasksFromFormat2("messages"),
  `CREATE INDEX tasks_by_team ON tasks (team, state, kind${bySeq})`,
  `CREATE INDEX tasks_by_asker ON tasks (asker, state, kind${bySeq})`,
  `CREATE INDEX tasks_by_worker ON tasks (worker, state, kind${bySeq})`,
  `CREATE INDEX tasks_under_way ON tasks (worker${bySeq}) WHERE stage <> 'queued' AND stage <> 'ended'`,
  `CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL`,
  `CREATE INDEX tasks_by_turn ON tasks (asker, asked_in) WHERE asked_in IS NOT NULL`,
  `CREATE INDEX tasks_by_deadline ON tasks (team, due_at, worker) WHERE due_at IS NOT NULL`,

  // Every queue is filtered by `about` and `role`, so they take the place of two columns that lie before the body.
  `DROP INDEX open_tasks`,
  `UPDATE messages SET outcome = CASE WHEN answers IS NOT NULL THEN 'outcome' END
    WHERE outcome IS NOT NULL OR answers IS NOT NULL`,
  `ALTER TABLE messages RENAME COLUMN outcome TO role`,
  `ALTER TABLE messages RENAME COLUMN answers TO about`,
  `ALTER TABLE messages ADD COLUMN chain TEXT`,
  `ALTER TABLE messages ADD COLUMN cwd TEXT`,
  `CREATE INDEX messages_about ON messages (about) WHERE state = 'queued' AND about IS NOT NULL`,
  `ALTER TABLE attempts DROP COLUMN task`,
  `ALTER TABLE attempts DROP COLUMN cancelled`,

  // A wait ends with the call that holds it, so none is carried over.
  `DROP TABLE waits`,
  `CREATE TABLE waits (
      id TEXT NOT NULL,
      task TEXT NOT NULL,
      asker ${integer} NOT NULL,
      host TEXT NOT NULL,
      until ${integer} NOT NULL,
      needs_all ${integer} NOT NULL,
      PRIMARY KEY (id, task)
    ) ${keyed}`,
  `CREATE INDEX waits_by_asker ON waits (asker, task)`,

  `CREATE TABLE chains (
      id TEXT PRIMARY KEY,
      team ${integer} NOT NULL,
      wakes ${integer} NOT NULL,
      idle_wakes ${integer} NOT NULL,
      updated_at ${integer} NOT NULL
    ) ${keyed}`,
  `CREATE TABLE causes (
      member ${integer} PRIMARY KEY,
      team ${integer} NOT NULL,
      chain TEXT NOT NULL,
      hop ${integer} NOT NULL,
      chatter ${integer} NOT NULL
    ) ${keyed}`,

  `ALTER TABLE members ADD COLUMN access_limit TEXT`,
  `ALTER TABLE members ADD COLUMN failures ${integer} NOT NULL DEFAULT 0`,
  `ALTER TABLE members ADD COLUMN failed_turn TEXT`,
  `ALTER TABLE members ADD COLUMN opened_at ${integer}`,
]

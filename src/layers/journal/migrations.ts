import * as Effect from "effect/Effect"
import * as Migrator from "effect/sql/Migrator"
import * as SqlClient from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { SetupError } from "../../services/Errors.ts"
import { type Spelling, tables } from "./tables.ts"
import { taskTables } from "./taskTables.ts"

export const MIGRATIONS_TABLE = "migrations"

const run = (
  statements: Readonly<Record<"sqlite" | "pg", ReadonlyArray<string>>>,
): Effect.Effect<void, SqlError, SqlClient.SqlClient> =>
  SqlClient.SqlClient.use((sql) =>
    Effect.forEach(
      sql.onDialectOrElse({ pg: () => statements.pg, orElse: () => statements.sqlite }),
      (text) => sql.unsafe(text).unprepared,
      { discard: true },
    ),
  )

/** Member 0 stands for the whole team. */
const tally = (row: "NEW" | "OLD", by: 1 | -1): string => `
  INSERT INTO tallies (team, state, member, sent, received)
  VALUES (${row}.team, ${row}.state, 0, 0, ${by}),
         (${row}.team, ${row}.state, ${row}.sender, ${by}, 0),
         (${row}.team, ${row}.state, ${row}.recipient, 0, ${by})
  ON CONFLICT DO UPDATE SET sent = sent + excluded.sent, received = received + excluded.received;`

/** PostgreSQL counts a statement's rows at once, because each update of a tally leaves a dead row behind. */
const tallyStatement = (event: string, references: string, changes: string): Array<string> => [
  `CREATE FUNCTION tally_${event}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO tallies (team, state, member, sent, received)
    SELECT team, state, member, SUM(sent), SUM(received) FROM (${changes}) AS changed,
      LATERAL (VALUES (0, 0, step), (sender, step, 0), (recipient, 0, step)) AS counted (member, sent, received)
    GROUP BY team, state, member HAVING SUM(sent) <> 0 OR SUM(received) <> 0
    ON CONFLICT (team, state, member)
    DO UPDATE SET sent = tallies.sent + excluded.sent, received = tallies.received + excluded.received;
    RETURN NULL;
  END $$`,
  `CREATE TRIGGER tally_${event} AFTER ${event} ON messages REFERENCING ${references}
    FOR EACH STATEMENT EXECUTE FUNCTION tally_${event}()`,
]
const ADDED = "SELECT team, state, sender, recipient, 1 AS step FROM added"
const REMOVED = "SELECT team, state, sender, recipient, -1 AS step FROM removed"

const SQLITE: Spelling = {
  serial: "INTEGER PRIMARY KEY",
  integer: "INTEGER",
  bytes: "BLOB",
  numbered: "STRICT",
  keyed: "STRICT, WITHOUT ROWID",
  bySeq: "",
}
const PG: Spelling = {
  serial: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
  integer: "BIGINT",
  bytes: "BYTEA",
  numbered: "",
  keyed: "WITH (fillfactor = 50)",
  bySeq: ", seq",
}

/** A released migration never changes; add the next number instead. */
const migrations = {
  "1_init": run({
    sqlite: [
      ...tables(SQLITE),
      `CREATE TRIGGER tally_insert AFTER INSERT ON messages BEGIN ${tally("NEW", 1)} END`,
      `CREATE TRIGGER tally_update AFTER UPDATE OF state, recipient ON messages
      BEGIN ${tally("OLD", -1)} ${tally("NEW", 1)} END`,
      `CREATE TRIGGER tally_delete AFTER DELETE ON messages BEGIN ${tally("OLD", -1)} END`,
      `CREATE VIRTUAL TABLE search USING fts5(terms, content = '', contentless_delete = 1, tokenize = 'ascii')`,
    ],
    pg: [
      ...tables(PG),
      ...tallyStatement("insert", "NEW TABLE AS added", ADDED),
      ...tallyStatement("update", "NEW TABLE AS added OLD TABLE AS removed", `${ADDED} UNION ALL ${REMOVED}`),
      ...tallyStatement("delete", "OLD TABLE AS removed", REMOVED),
      `CREATE TABLE search (rowid BIGINT PRIMARY KEY, terms TEXT NOT NULL)`,
      `CREATE INDEX search_by_term ON search USING gin (string_to_array(terms, ' '))`,
    ],
  }),
  "2_woken": run({
    sqlite: ["ALTER TABLE members ADD COLUMN woken INTEGER NOT NULL DEFAULT 0"],
    pg: ["ALTER TABLE members ADD COLUMN woken BIGINT NOT NULL DEFAULT 0"],
  }),
  "3_tasks": run({ sqlite: taskTables(SQLITE), pg: taskTables(PG) }),
}

export const FORMAT: number = Object.keys(migrations).length

export const storedFormat = (sql: SqlClient.SqlClient): Effect.Effect<number, SqlError> =>
  Effect.map(
    sql<{ id: number | null }>`SELECT MAX(migration_id) AS id FROM ${sql(MIGRATIONS_TABLE)}`,
    ([latest]) => latest?.id ?? 0,
  )

export const tooNew = (journal: string, format: number): SetupError =>
  new SetupError({
    message: `The journal ${journal} was written by a newer release (format ${format}; this one knows ${FORMAT}) and was left untouched. Upgrade Agent Relay, or use another journal.`,
  })

/** An earlier `format` is for tests of the later migrations. */
export const migrate = (sql: SqlClient.SqlClient, format = FORMAT): Effect.Effect<unknown, unknown> =>
  Migrator.make({})({
    loader: Migrator.fromRecord(Object.fromEntries(Object.entries(migrations).slice(0, format))),
    table: MIGRATIONS_TABLE,
  }).pipe(Effect.provideService(SqlClient.SqlClient, sql))

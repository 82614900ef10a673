// The stored format. docs/reference/memory-and-sessions.md describes it.
import { Failure } from "../wire/failure.ts";
import type { Dialect, Driver } from "./driver.ts";
import { type Sql, sql } from "./sql.ts";

/** Fills an empty `ab_usage` from `ab_calls`. */
export const SUM_CALLS: Sql = sql`
  INSERT INTO ab_usage
  SELECT owner, ended_at / 86400000, bundle, model, 0, count(*),
    count(*) FILTER (WHERE cost_usd IS NULL AND input_tokens > 0),
    sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens),
    coalesce(sum(cost_usd), 0), coalesce(sum(cost_usd), 0)
  FROM ab_calls GROUP BY 1, 2, 3, 4`;

/** Each entry takes the format one version up. A released entry never changes. */
const MIGRATIONS: ((dialect: Dialect) => Sql[])[] = [
  ({ serial, keyOnly }) => [
    sql`CREATE TABLE ab_versions (version integer PRIMARY KEY)`,
    sql`CREATE TABLE ab_sessions (
      id text PRIMARY KEY,
      bundle text NOT NULL,
      owner text NOT NULL,
      title text NOT NULL,
      created_at bigint NOT NULL,
      updated_at bigint NOT NULL,
      sequence bigint NOT NULL DEFAULT 0,
      claim text
    ) ${keyOnly}`,
    sql`CREATE INDEX ab_sessions_recent ON ab_sessions (bundle, owner, updated_at)`,
    sql`CREATE TABLE ab_events (
      session text NOT NULL,
      sequence bigint NOT NULL,
      events text NOT NULL,
      PRIMARY KEY (session, sequence)
    )`,
    sql`CREATE TABLE ab_memories (
      serial ${serial},
      id text NOT NULL UNIQUE,
      audience text NOT NULL,
      origin text,
      heading text,
      content text,
      created_at bigint NOT NULL,
      priority bigint NOT NULL,
      UNIQUE (origin, audience)
    )`,
    sql`CREATE INDEX ab_memories_listed ON ab_memories (audience, priority, serial) WHERE content IS NOT NULL`,
    sql`CREATE TABLE ab_terms (term bigint, memory bigint, PRIMARY KEY (term, memory)) ${keyOnly}`,
    sql`CREATE TABLE ab_tokens (
      id text PRIMARY KEY,
      digest text NOT NULL UNIQUE,
      owner text NOT NULL,
      gateway integer NOT NULL,
      created_at bigint NOT NULL
    )`,
  ],
  // No row is rewritten, so this takes a moment whatever the store's size. A row of version 1 is a valid one.
  ({ serial, keyOnly, bytes }) => [
    // A process of version 1 that is still running would take references for text. This makes it fail instead.
    sql`ALTER TABLE ab_events RENAME TO ab_log`,
    sql`ALTER TABLE ab_sessions ADD COLUMN folder text`,
    sql`ALTER TABLE ab_sessions ADD COLUMN checkpoint text`,
    sql`CREATE TABLE ab_contents (
      session text NOT NULL,
      reference text NOT NULL,
      content text NOT NULL,
      PRIMARY KEY (session, reference)
    )`,
    sql`CREATE TABLE ab_calls (
      ended_at bigint NOT NULL,
      owner text NOT NULL,
      bundle text NOT NULL,
      bundle_version text NOT NULL,
      session text NOT NULL,
      model text NOT NULL,
      purpose text NOT NULL,
      outcome text NOT NULL,
      input_tokens bigint NOT NULL,
      output_tokens bigint NOT NULL,
      cache_read_tokens bigint NOT NULL,
      cache_write_tokens bigint NOT NULL,
      cost_usd double precision
    )`,
    sql`CREATE INDEX ab_calls_by_owner ON ab_calls (owner, ended_at)`,
    sql`ALTER TABLE ab_tokens ADD COLUMN expires_at bigint`,
    sql`ALTER TABLE ab_tokens ADD COLUMN reach text`,
    sql`CREATE TABLE ab_files (
      session text NOT NULL,
      digest text NOT NULL,
      part integer NOT NULL,
      data ${bytes} NOT NULL,
      PRIMARY KEY (session, digest, part)
    )`,
    sql`CREATE TABLE ab_audit (
      serial ${serial},
      occurred_at bigint NOT NULL,
      owner text NOT NULL,
      bundle text NOT NULL,
      session text,
      kind text NOT NULL,
      name text,
      decision text,
      decided_by text,
      details text
    )`,
    sql`CREATE INDEX ab_audit_by_owner ON ab_audit (owner, occurred_at)`,
    sql`CREATE TABLE ab_values (
      owner text NOT NULL,
      bundle text NOT NULL,
      kind text NOT NULL,
      name text NOT NULL,
      value text NOT NULL,
      revision bigint NOT NULL,
      expires_at bigint,
      PRIMARY KEY (owner, bundle, kind, name)
    ) ${keyOnly}`,
  ],
  ({ serial, keyOnly, bytes }) => [
    sql`ALTER TABLE ab_audit ADD COLUMN protocol text`,
    sql`ALTER TABLE ab_audit ADD COLUMN call text`,
    sql`CREATE INDEX ab_audit_by_time ON ab_audit (occurred_at)`,
    sql`CREATE TABLE ab_deletions (
      serial ${serial},
      deleted_at bigint NOT NULL,
      owner text NOT NULL,
      bundle text,
      session text
    )`,
    sql`CREATE TABLE ab_servers (
      name text PRIMARY KEY,
      confirmed bigint NOT NULL,
      workspaces text NOT NULL,
      host text
    ) ${keyOnly}`,
    sql`ALTER TABLE ab_sessions RENAME COLUMN checkpoint TO bookmark`,
    sql`CREATE TABLE ab_checkpoints (
      serial ${serial},
      session text NOT NULL,
      sequence bigint NOT NULL,
      folder text NOT NULL,
      changes text NOT NULL
    )`,
    sql`CREATE INDEX ab_checkpoints_by_session ON ab_checkpoints (session, sequence)`,
    sql`CREATE TABLE ab_checkpoint_contents (
      session text NOT NULL,
      digest text NOT NULL,
      data ${bytes} NOT NULL,
      PRIMARY KEY (session, digest)
    )`,
    sql`ALTER TABLE ab_files RENAME COLUMN digest TO file`,
    // `created_at` is set once all of a file's parts are in ab_files.
    sql`CREATE TABLE ab_file_entries (
      id text PRIMARY KEY,
      session text NOT NULL,
      owner text NOT NULL,
      bundle text NOT NULL,
      kind text NOT NULL,
      path text NOT NULL,
      size bigint NOT NULL,
      mime_type text NOT NULL,
      created_at bigint,
      expires_at bigint
    )`,
    sql`CREATE INDEX ab_file_entries_by_session ON ab_file_entries (session)`,
    sql`CREATE INDEX ab_file_entries_by_owner ON ab_file_entries (owner, bundle)`,
    sql`CREATE INDEX ab_file_entries_expiring ON ab_file_entries (expires_at) WHERE expires_at IS NOT NULL`,
    sql`CREATE TABLE ab_usage (
      owner text NOT NULL,
      day integer NOT NULL,
      bundle text NOT NULL,
      model text NOT NULL,
      lane integer NOT NULL,
      calls bigint NOT NULL,
      unpriced_calls bigint NOT NULL,
      input_tokens bigint NOT NULL,
      output_tokens bigint NOT NULL,
      cache_read_tokens bigint NOT NULL,
      cache_write_tokens bigint NOT NULL,
      cost_usd double precision NOT NULL,
      charged_usd double precision NOT NULL,
      PRIMARY KEY (owner, day, bundle, model, lane)
    ) ${keyOnly}`,
    SUM_CALLS,
    sql`ALTER TABLE ab_tokens ADD COLUMN signed_in_as text`,
    sql`CREATE TABLE ab_runs (
      serial ${serial},
      id text NOT NULL UNIQUE,
      bundle text NOT NULL,
      owner text NOT NULL,
      key text NOT NULL,
      lane text NOT NULL,
      prompt text,
      status text NOT NULL,
      holder text,
      deaths integer NOT NULL DEFAULT 0,
      session text,
      starts_after bigint NOT NULL DEFAULT 0,
      asked text,
      created_at bigint NOT NULL,
      ended_at bigint,
      cost_usd double precision,
      error text,
      undelivered text,
      UNIQUE (bundle, owner, key)
    )`,
    sql`CREATE INDEX ab_runs_open ON ab_runs (bundle, owner, lane, serial) WHERE ended_at IS NULL`,
    // Whatever two processes have seen, they cannot both start a run in one lane.
    sql`CREATE UNIQUE INDEX ab_runs_started ON ab_runs (bundle, owner, lane) WHERE ended_at IS NULL AND status <> 'queued'`,
    sql`CREATE INDEX ab_runs_by_lane ON ab_runs (lane, bundle, owner, serial)`,
    sql`CREATE INDEX ab_runs_recent ON ab_runs (bundle, created_at, serial)`,
    sql`CREATE INDEX ab_runs_waiting ON ab_runs (bundle, serial) WHERE ended_at IS NULL AND status = 'waiting'`,
    sql`CREATE INDEX ab_runs_by_session ON ab_runs (session)`,
    sql`CREATE TABLE ab_schedules (
      bundle text NOT NULL,
      name text NOT NULL,
      rule text NOT NULL,
      decided bigint NOT NULL,
      PRIMARY KEY (bundle, name)
    ) ${keyOnly}`,
  ],
];

export const SCHEMA_VERSION: number = MIGRATIONS.length;

async function readVersion(driver: Driver): Promise<number> {
  const tables = await driver.query(driver.dialect.findTable("ab_versions"));
  if (tables.length === 0) return 0;
  const [row] = await driver.query<{ version: number }>(sql`SELECT max(version) AS version FROM ab_versions`);
  return row?.version ?? 0;
}

export async function migrate(driver: Driver): Promise<void> {
  const version = await readVersion(driver);
  if (version > SCHEMA_VERSION) {
    const found = `the store at ${driver.location} has format version ${version}`;
    throw new Failure("STORE_VERSION", `${found}, and this ab reads up to version ${SCHEMA_VERSION}`, {
      hint: "Upgrade ab, or name another store with --store. Nothing was changed.",
    });
  }
  if (version === SCHEMA_VERSION) return;
  const steps = MIGRATIONS.flatMap((migration, index) =>
    index < version ? [] : [...migration(driver.dialect), sql`INSERT INTO ab_versions VALUES (${index + 1})`],
  );
  try {
    // One transaction, so a kill or a power loss leaves the store as it was, to be migrated again.
    await driver.transaction(steps, { durable: false });
  } catch (error) {
    // Of two processes that migrate at once, one fails and finds the work done.
    if ((await readVersion(driver)) === version) throw error;
    return migrate(driver);
  }
}

// What erasing a user does to each table. A test fails if the schema has a table that is not here.
import { eraseFiles } from "../files.ts";
import { Sql, sql } from "../sql.ts";

export interface Erased {
  user: string;
  /** A list of the audiences of the user's own memories. */
  audiences: Sql;
}

type Fate = ((erased: Erased) => Sql[]) | "goes with its session" | "holds no content" | "is no user's";

const byOwner =
  (table: string): Fate =>
  ({ user }) => [sql`DELETE FROM ${new Sql(table)} WHERE owner = ${user}`];

const memoriesIn = (audiences: Sql): Sql =>
  sql`ab_memories WHERE audience IN (SELECT value FROM ${audiences})`;

/** The statements run in this order. */
export const FATES: Record<string, Fate> = {
  ab_sessions: "goes with its session",
  ab_log: "goes with its session",
  ab_contents: "goes with its session",
  ab_checkpoints: "goes with its session",
  ab_checkpoint_contents: "goes with its session",
  ab_files: ({ user }) => eraseFiles(sql`owner = ${user}`).slice(0, 1),
  ab_file_entries: byOwner("ab_file_entries"),
  ab_terms: ({ audiences }) => [
    sql`DELETE FROM ab_terms WHERE memory IN (SELECT serial FROM ${memoriesIn(audiences)})`,
  ],
  ab_memories: ({ audiences }) => [sql`DELETE FROM ${memoriesIn(audiences)}`],
  ab_values: byOwner("ab_values"),
  ab_tokens: byOwner("ab_tokens"),
  ab_runs: byOwner("ab_runs"),
  // A client chooses the id in `call`.
  ab_audit: ({ user }) => [sql`UPDATE ab_audit SET details = NULL, call = NULL WHERE owner = ${user}`],
  ab_calls: "holds no content",
  ab_usage: "holds no content",
  ab_deletions: "holds no content",
  ab_schedules: "is no user's",
  ab_servers: "is no user's",
  ab_versions: "is no user's",
};

/** For when the user's sessions have been deleted. */
export const eraseRest = (erased: Erased): Sql[] =>
  Object.values(FATES).flatMap((fate) => (typeof fate === "string" ? [] : fate(erased)));

import { Database, type Statement } from "bun:sqlite";
import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { makePrivateFolder } from "../../system/private-files.ts";
import { type Dialect, type Driver, storeError } from "../driver.ts";
import { type Sql, sql, unescapeRows } from "../sql.ts";
import { groupCommit } from "./group-commit.ts";
import { ALONE, BUSY_TIMEOUT_MS, fileLockPresence, isBusy } from "./presence.ts";

const DIALECT: Dialect = {
  serial: sql`integer PRIMARY KEY AUTOINCREMENT`,
  keyOnly: sql`WITHOUT ROWID`,
  findTable: (name) => sql`SELECT 1 FROM sqlite_master WHERE name = ${name}`,
  list: (values) => sql`(SELECT value FROM json_each(${JSON.stringify(values)})) AS list`,
  joined: (column) => sql`group_concat(${column})`,
};

const HINTS: [code: RegExp, hint: string][] = [
  [/FULL|IOERR|ENOSPC/, "Check that its disk has free space. What was stored before is intact."],
  [/BUSY/, "Another program is keeping the file locked."],
  [/NOTADB|CORRUPT/, "Name another file with --store, or restore this one from a backup."],
  [
    /CANTOPEN|READONLY|EACCES|EROFS|ENOTDIR|EEXIST/,
    "It must be a file that you may write, as must its folder.",
  ],
];

export const IN_MEMORY = ":memory:";

export async function openSqlite(path: string): Promise<Driver> {
  async function attempt<T>(work: () => T | Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      const code = String((error as { code?: string }).code);
      throw storeError(path, error, HINTS.find(([pattern]) => pattern.test(code))?.[1]);
    }
  }

  const database = path === IN_MEMORY ? new Database(path) : await attempt(() => connect(path));
  const presence = path === IN_MEMORY ? ALONE : fileLockPresence(realpathSync(path));
  const statements = new Map<string, Statement<Record<string, unknown>>>();

  function prepare(text: string): Statement<Record<string, unknown>> {
    const statement = statements.get(text) ?? database.prepare(text);
    statements.set(text, statement);
    return statement;
  }

  const change = ({ text, values }: Sql): number => prepare(text).run(...values).changes;
  const { write, flush } = groupCommit(database);

  function query<Row>({ text, values }: Sql): Row[] | Promise<Row[]> {
    const run = (): Row[] => unescapeRows(prepare(text).all(...values));
    return /^\s*(INSERT|UPDATE|DELETE)\b/.test(text) ? write(run) : run();
  }

  function gated(gate: Sql, step: Sql): boolean {
    const passed = change(gate) > 0;
    if (passed) change(sql`WITH gate AS (SELECT 1) ${step}`);
    return passed;
  }

  return {
    location: path,
    dialect: DIALECT,
    presence: {
      self: presence.self,
      announce: () => attempt(presence.announce),
      isAlive: (name) => attempt(() => presence.isAlive(name)),
    },
    query: (statement) => attempt(() => query(statement)),
    transaction: (steps) => attempt(() => write(() => steps.map(change))),
    gated: (gate, step) => attempt(() => write(() => gated(gate, step))),
    async close() {
      flush();
      for (const statement of statements.values()) statement.finalize();
      statements.clear();
      database.close();
      presence.withdraw();
    },
  };
}

async function connect(path: string): Promise<Database> {
  if (!existsSync(path)) {
    makePrivateFolder(dirname(path));
    // SQLite would make it readable by all. Its side files take this mode too.
    writeFileSync(path, "", { flag: "a", mode: 0o600 });
  }
  const database = new Database(path);
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      database.run(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      database.run("PRAGMA synchronous = normal");
      database.run("PRAGMA journal_mode = wal");
      // Otherwise each statement in a transaction copies the pages that it changes to a temporary file.
      database.run("PRAGMA temp_store = memory");
      return database;
    } catch (error) {
      // Two first opens race to switch to WAL, and there SQLite does not wait by itself.
      if (!isBusy(error) || Date.now() > deadline) {
        database.close();
        throw error;
      }
      await Bun.sleep(5);
    }
  }
}

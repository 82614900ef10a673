import { Database, type Statement } from "bun:sqlite";
import { realpathSync } from "node:fs";
import { type Dialect, type Driver, FULL_HINT, storeError } from "../driver.ts";
import { type Sql, sql, unescapeRows } from "../sql.ts";
import { connect } from "./connect.ts";
import { groupCommit } from "./group-commit.ts";
import { ALONE, fileLockPresence } from "./presence.ts";
import { diskRoom, isOutOfRoom } from "./room.ts";
import { isBeingScrubbed, scrub } from "./scrub.ts";
import { WriteAheadLog } from "./wal.ts";

const DIALECT: Dialect = {
  serial: sql`integer PRIMARY KEY AUTOINCREMENT`,
  bytes: sql`blob`,
  keyOnly: sql`WITHOUT ROWID`,
  now: sql`CAST(round((julianday('now') - 2440587.5) * 86400000) AS bigint)`,
  findTable: (name) => sql`SELECT 1 FROM sqlite_master WHERE name = ${name}`,
  list: (values) => sql`(SELECT value FROM json_each(${JSON.stringify(values)})) AS list`,
  joined: (column) => sql`group_concat(${column})`,
};

const HINTS: [code: RegExp, hint: string][] = [
  [/FULL|ENOSPC|EDQUOT/, FULL_HINT],
  [/IOERR|EIO/, "Check that its disk has free space, and is not failing."],
  [/BUSY/, "Another program is keeping the file locked."],
  [/NOTADB|CORRUPT/, "Name another file with --store, or restore this one from a backup."],
  [
    /CANTOPEN|READONLY|EACCES|EROFS|ENOTDIR|EEXIST/,
    "It must be a file that you may write, as must its folder.",
  ],
];

type Prepared = Statement<Record<string, unknown>>;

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
  const file = path === IN_MEMORY ? undefined : realpathSync(path);
  const presence = file ? fileLockPresence(file) : ALONE;
  const log = file ? new WriteAheadLog(database, file) : undefined;
  const room = file && log ? diskRoom(database, file, log) : undefined;
  const statements = new Map<string, Prepared>();

  /** SQLite compiles a statement again for each run if its planner has looked at a bound value. A `+` hides the value. */
  const compile = (text: string): Prepared => database.prepare(text.replaceAll("?", "+?"));
  const prepare = (text: string): Prepared => statements.getOrInsertComputed(text, compile);

  const change = ({ text, values }: Sql): number => prepare(text).run(...values).changes;
  const group = groupCommit(database, file ? () => isBeingScrubbed(file) : undefined);
  const writing = new Set<Promise<unknown>>();

  async function commit<T>(run: () => T, durable: boolean): Promise<T> {
    // The log can fill a disk on which the database itself still has room.
    const result = await group
      .write(run)
      .catch((error) => (isOutOfRoom(error) && log?.empty() ? group.write(run) : Promise.reject(error)));
    if (durable) await log?.sync();
    return result;
  }

  function write<T>(run: () => T, durable = true): Promise<T> {
    const written = commit(run, durable).finally(() => writing.delete(written));
    writing.add(written);
    return written;
  }

  function query<Row>({ text, values }: Sql, durable?: boolean): Row[] | Promise<Row[]> {
    const run = (): Row[] => unescapeRows(prepare(text).all(...values));
    return /^\s*(INSERT|UPDATE|DELETE)\b/.test(text) ? write(run, durable) : run();
  }

  function gated(gate: Sql, steps: Sql[]): boolean {
    const passed = change(gate) > 0;
    if (passed) for (const step of steps) change(sql`WITH gate AS (SELECT 1) ${step}`);
    return passed;
  }

  const transaction: Driver["transaction"] = (steps, options) =>
    attempt(() => write(() => steps.map(change), options?.durable));

  return {
    location: path,
    dialect: DIALECT,
    presence: {
      self: presence.self,
      announce: () => attempt(presence.announce),
      isAlive: (name) => attempt(() => presence.isAlive(name)),
    },
    room: room && { ...room, check: () => attempt(room.check) },
    query: (statement, options) => attempt(() => query(statement, options?.durable)),
    transaction,
    together: transaction,
    gated: (gate, steps) => attempt(() => write(() => gated(gate, steps))),
    scrub: file && log ? () => attempt(() => scrub(database, file, log)) : undefined,
    async close() {
      while (writing.size > 0) await Promise.allSettled(writing);
      log?.close();
      for (const statement of statements.values()) statement.finalize();
      statements.clear();
      database.close();
      presence.withdraw();
    },
  };
}

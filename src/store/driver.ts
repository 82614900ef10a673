// All that differs between the databases. The rest of the store is written once, against this.
import { describeError, Failure } from "../wire/failure.ts";
import type { Sql } from "./sql.ts";

export interface WriteOptions {
  /** False for a write that a power loss may undo. It is on the disk once any later write is. */
  durable?: boolean;
}

/** Messages to the other processes on the same database. They can be lost, so the tables stay the truth. */
export interface Bus {
  publish(topic: string, message: unknown): void;
  /** Gives the function that unsubscribes. `onGap` is called when a lost connection is back. */
  subscribe(topic: string, listener: (message: unknown) => void, onGap?: () => void): () => void;
}

/** Which processes are alive, by a lock that the system takes from a process when it dies. */
export interface Presence {
  /** This process's name among them. */
  self: string;
  /** Makes sure that this process holds its lock. */
  announce(): Promise<void>;
  isAlive(name: string): Promise<boolean>;
}

export interface Dialect {
  /** The type of a primary key that numbers rows in order and never uses a number twice. */
  serial: Sql;
  /** The type of a column of bytes. */
  bytes: Sql;
  /** Ends the definition of a table that is nothing but its primary key. */
  keyOnly: Sql;
  /** The database's own time, in Unix milliseconds. */
  now: Sql;
  /** A query that gives a row if the table exists. */
  findTable(name: string): Sql;
  /** A table with one column, `value`, bound as a single parameter. */
  list(values: (string | number)[]): Sql;
  /** An aggregate: the numbers of a column, with commas between them. */
  joined(column: Sql): Sql;
}

/** The room on the database's disk. Deleting takes some too, so a little is held in reserve. */
export interface Room {
  /** Sets the reserve aside, in the background and if it can. */
  keep(): void;
  /** Rejects if there is no room for a turn. */
  check(): Promise<void>;
  /**
   * If the disk is full, gives up the reserve. What it then returns is to be called after deleting: it makes the
   * freed room usable.
   */
  borrow(): Promise<(() => Promise<void>) | undefined>;
}

/** Every method rejects with `STORE_ERROR` when the database fails. A write that has resolved is on the disk. */
export interface Driver {
  /** Where the data is, for messages. Holds no password. */
  location: string;
  dialect: Dialect;
  presence: Presence;
  bus?: Bus;
  /** Absent if the database has no disk. */
  room?: Room;
  query<Row>(statement: Sql, options?: WriteOptions): Promise<Row[]>;
  /** All or nothing. Gives the number of rows that each statement changed. */
  transaction(statements: Sql[], options?: WriteOptions): Promise<number[]>;
  /** A transaction in one round trip, for writes that may run in any order and do not see each other. */
  together(steps: Sql[], options?: WriteOptions): Promise<unknown>;
  /**
   * A transaction in one round trip. `gate` is an update; each step selects `FROM gate`, which has a row only if
   * the update changed one. Gives whether it did.
   */
  gated(gate: Sql, steps: Sql[]): Promise<boolean>;
  /** Rewrites its files without the bytes of deleted rows. Absent where a client cannot do that. */
  scrub?(): Promise<void>;
  close(): Promise<void>;
}

export const FULL_HINT =
  "Its disk needs free space: `ab sessions delete` makes some. What was stored before is intact.";

export function storeError(location: string, cause: unknown, hint?: string): Failure {
  if (cause instanceof Failure) return cause;
  return new Failure("STORE_ERROR", `cannot use the store at ${location}: ${describeError(cause)}`, {
    hint,
    cause,
  });
}

// A process that runs turns keeps an empty file beside the database locked. Unlike a pid, a lock is never
// reused and means the same in every container. SQLite does the locking, on every system that it runs on.
import { Database } from "bun:sqlite";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { newId } from "../../system/ids.ts";
import { BUSY_TIMEOUT_MS } from "./wal.ts";

export const isBusy = (error: unknown): boolean =>
  String((error as { code?: string }).code).startsWith("SQLITE_BUSY");

interface FileLockPresence {
  self: string;
  announce(): void;
  isAlive(name: string): boolean;
  withdraw(): void;
}

/** For a database that no other process can open. */
export const ALONE: FileLockPresence = { self: "alone", announce() {}, isAlive: () => true, withdraw() {} };

export function fileLockPresence(databasePath: string): FileLockPresence {
  const self = newId("live");
  const fileOf = (name: string): string => `${databasePath}-${name}`;
  let lock: Database | undefined;

  function announce(): void {
    if (lock) return;
    const prefix = basename(fileOf(""));
    for (const file of readdirSync(dirname(databasePath))) {
      const name = file.slice(prefix.length);
      if (file.startsWith(prefix) && /^live_\w{20}$/.test(name)) removeUnlessLocked(fileOf(name));
    }
    lock = takeLock(fileOf(self));
    process.on("exit", withdraw);
  }

  function withdraw(): void {
    if (!lock) return;
    process.off("exit", withdraw);
    lock.close();
    lock = undefined;
    rmSync(fileOf(self), { force: true });
  }

  return { self, announce, withdraw, isAlive: (name) => !removeUnlessLocked(fileOf(name)) };
}

export function takeLock(path: string): Database {
  for (;;) {
    const lock = new Database(path);
    lock.run(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA journal_mode = memory; BEGIN EXCLUSIVE`);
    // Before it was locked, another process may have taken it for a dead one's and removed it.
    if (existsSync(path)) return lock;
    lock.close();
  }
}

/** False if a process holds the file. */
export function removeUnlessLocked(path: string): boolean {
  try {
    using probe = new Database(path, { readonly: true });
    probe.run("BEGIN; PRAGMA schema_version");
    // Under the read lock, so that nobody takes the file meanwhile. Windows cannot remove an open file at all.
    if (process.platform === "win32") probe.close();
    rmSync(path, { force: true });
    return true;
  } catch (error) {
    if (isBusy(error)) return false;
    if (existsSync(path)) throw error;
    return true;
  }
}

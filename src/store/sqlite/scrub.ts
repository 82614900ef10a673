import type { Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { describeError, Failure } from "../../wire/failure.ts";
import { removeUnlessLocked, takeLock } from "./presence.ts";
import type { WriteAheadLog } from "./wal.ts";

const PATIENCE_MS = 10_000;
/** For a write that has just looked for the lock to begin. */
const NOTICE_MS = 50;

const lockOf = (path: string): string => `${path}-scrub`;

/** That takes longer than SQLite would wait, so other processes hold their writes back. */
export function isBeingScrubbed(path: string): boolean {
  try {
    return existsSync(lockOf(path)) && !removeUnlessLocked(lockOf(path));
  } catch {
    return false;
  }
}

function unscrubbed(cause: string): Failure {
  const problem = `the rows are deleted, but their bytes may still be in the store's files: ${cause}`;
  return new Failure("STORE_ERROR", problem, {
    hint: "Rewriting them takes free space of twice their size, and no long reader such as a backup. Then try again.",
  });
}

export async function scrub(database: Database, path: string, log: WriteAheadLog): Promise<void> {
  while (isBeingScrubbed(path)) await Bun.sleep(NOTICE_MS);
  const lock = takeLock(lockOf(path));
  try {
    await Bun.sleep(NOTICE_MS);
    await rewrite(database, log);
  } finally {
    lock.close();
    removeUnlessLocked(lockOf(path));
  }
}

/** `secure_delete` would miss what was deleted earlier, and the copies that splitting a page leaves. */
async function rewrite(database: Database, log: WriteAheadLog): Promise<void> {
  // The new database is built in the temporary store.
  database.run("PRAGMA temp_store = file");
  try {
    database.run("VACUUM");
  } catch (error) {
    throw unscrubbed(describeError(error));
  } finally {
    database.run("PRAGMA temp_store = memory");
  }
  for (const deadline = Date.now() + PATIENCE_MS; !log.empty(); await Bun.sleep(50)) {
    if (Date.now() > deadline) throw unscrubbed("its log cannot be emptied");
  }
}

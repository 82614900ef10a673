import type { Database } from "bun:sqlite";
import { describeError, Failure } from "../../wire/failure.ts";
import type { WriteAheadLog } from "./wal.ts";

const PATIENCE_MS = 10_000;

function unscrubbed(cause: string): Failure {
  const problem = `the rows are deleted, but their bytes may still be in the store's files: ${cause}`;
  return new Failure("STORE_ERROR", problem, {
    hint: "Rewriting them takes free space of twice their size, and no long reader such as a backup. Then try again.",
  });
}

/** `secure_delete` would miss what was deleted earlier, and the copies that splitting a page leaves. */
export async function scrub(database: Database, log: WriteAheadLog): Promise<void> {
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

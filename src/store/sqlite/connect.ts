import { Database } from "bun:sqlite";
import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { makePrivateFolder } from "../../system/private-files.ts";
import { isBusy } from "./presence.ts";
import { isOutOfRoom, makeRoomToOpen } from "./room.ts";
import { BUSY_TIMEOUT_MS } from "./wal.ts";

export async function connect(path: string): Promise<Database> {
  if (!existsSync(path)) {
    makePrivateFolder(dirname(path));
    // SQLite would make it readable by all. Its side files take this mode too.
    writeFileSync(path, "", { flag: "a", mode: 0o600 });
  }
  const database = new Database(path);
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      configure(database);
      return database;
    } catch (error) {
      // Two first opens race to switch to WAL, and there SQLite does not wait by itself.
      const mayPass = isBusy(error) || (isOutOfRoom(error) && makeRoomToOpen(realpathSync(path)));
      if (!mayPass || Date.now() > deadline) {
        database.close();
        throw error;
      }
      await Bun.sleep(5);
    }
  }
}

function configure(database: Database): void {
  database.run(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
  if (database.query<{ page_count: number }, []>("PRAGMA page_count").get()?.page_count === 0) {
    // An empty file has nothing for a journal to protect, and the switch to WAL syncs all of this.
    database.run("PRAGMA journal_mode = memory");
    database.run("PRAGMA synchronous = off");
    database.run("PRAGMA auto_vacuum = incremental");
  }
  // `WriteAheadLog` does the one sync that this leaves out.
  database.run("PRAGMA synchronous = normal");
  database.run("PRAGMA fullfsync = on");
  database.run("PRAGMA journal_mode = wal");
  // Otherwise each statement in a transaction copies the pages that it changes to a temporary file.
  database.run("PRAGMA temp_store = memory");
}

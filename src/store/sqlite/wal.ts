// Under `synchronous = normal` SQLite does every sync that keeps the file consistent: of the log before a
// checkpoint, of the database after it, and of a new log's header and folder. It leaves out only the sync of the
// log after a commit, which is done here, off the event loop and once for all the commits that wait.
import type { Database } from "bun:sqlite";
import { closeSync, fdatasync, openSync } from "node:fs";
import { promisify } from "node:util";

export const BUSY_TIMEOUT_MS = 5000;

export class WriteAheadLog {
  readonly #database: Database;
  readonly #path: string;
  #descriptor: number | undefined;
  /** The latest sync that has begun or is waiting to. Never rejects. */
  #latest: Promise<void> = Promise.resolve();
  #waiting: Promise<void> | undefined;
  #hasHole = false;

  /** `path` is the database's, without symbolic links. */
  constructor(database: Database, path: string) {
    this.#database = database;
    this.#path = `${path}-wal`;
  }

  /** Resolves once all that is committed by now would survive a power loss. */
  sync(): Promise<void> {
    // A sync that is under way may miss the latest commit, so that commit waits for the next.
    if (!this.#waiting) {
      this.#waiting = this.#latest.then(() => {
        this.#waiting = undefined;
        return this.#syncNow();
      });
      this.#latest = this.#waiting.catch(() => {});
    }
    return this.#waiting;
  }

  /** Moves the log into the database and cuts it to nothing. False if the disk or another process prevents it. */
  empty(): boolean {
    // A backup may read for minutes, and the event loop would wait with it.
    this.#database.run("PRAGMA busy_timeout = 50");
    try {
      return this.#database.query<{ busy: number }, []>("PRAGMA wal_checkpoint(truncate)").get()?.busy === 0;
    } catch {
      return false;
    } finally {
      this.#database.run(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }

  /** Only once no sync is under way. */
  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  async #syncNow(): Promise<void> {
    // After a failed sync the system forgets what it could not write, and reports success from then on. Recovery
    // would stop at that hole and drop every later commit, so only a new log can be trusted.
    if (this.#hasHole && !this.empty()) throw new Error("the disk failed to keep an earlier write");
    this.#hasHole = false;
    // Closing a descriptor drops the process's locks on that file, but SQLite takes none on the log.
    // The log stays the same file for as long as any connection is open.
    this.#descriptor ??= openSync(this.#path, "r+");
    try {
      await syncFile(this.#descriptor);
    } catch (error) {
      this.#hasHole = true;
      throw error;
    }
  }
}

const syncData = promisify(fdatasync);
const F_FULLFSYNC = 51;
let fcntl: ((descriptor: number, command: number) => number) | undefined;

async function syncFile(descriptor: number): Promise<void> {
  await syncData(descriptor);
  if (process.platform !== "darwin") return;
  // On macOS that leaves the data in the drive's cache, and so does `PRAGMA fullfsync` in Apple's SQLite.
  fcntl ??= (await import("bun:ffi")).dlopen("libSystem.B.dylib", {
    fcntl: { args: ["int", "int"], returns: "int" },
  }).symbols.fcntl;
  // Some file systems refuse it. SQLite then settles for the plain sync too.
  fcntl(descriptor, F_FULLFSYNC);
}

// SQLite needs room even to delete. So a server keeps a file of filler beside the database, and a delete on a
// full disk gives that up for as long as it takes.
import type { Database } from "bun:sqlite";
import { statfsSync, statSync, truncateSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { shared } from "../../system/waiting.ts";
import type { Room } from "../driver.ts";
import type { WriteAheadLog } from "./wal.ts";

const MAX_RESERVE_BYTES = 8 * 2 ** 20;
const MAX_TURN_BYTES = 256 * 1024;
const PAGE_BYTES = 4096;
/** The most that `getRandomValues` fills. */
const CHUNK_BYTES = 64 * 1024;
/** Enough for the index of the log, which SQLite makes even to read. */
const OPENING_BYTES = 64 * 1024;

/** A quota that is used up shows as an I/O error. */
export const isOutOfRoom = (error: unknown): boolean =>
  /^SQLITE_(FULL|IOERR_(WRITE|SHMSIZE))/.test(String((error as { code?: string }).code));

const reserveOf = (path: string): string => `${path}-reserve`;
const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

/** Frees just enough to open the database. False if there is no reserve. */
export function makeRoomToOpen(path: string): boolean {
  const size = sizeOf(reserveOf(path));
  if (size > 0) truncateSync(reserveOf(path), Math.max(0, size - OPENING_BYTES));
  return size > 0;
}

/** Random, so that a file system that compresses cannot store it for free. */
function* filler(bytes: number): Generator<Uint8Array> {
  const chunk = crypto.getRandomValues(new Uint8Array(CHUNK_BYTES));
  for (let left = Math.floor(bytes); left > 0; left -= CHUNK_BYTES) yield chunk.subarray(0, left);
}

const fill = (file: string, bytes: number): Promise<void> => writeFile(file, filler(bytes), { mode: 0o600 });

/** Keeps `bytes` of the disk taken during `work`. */
async function holding(file: string, bytes: number, work: () => Promise<void>): Promise<void> {
  try {
    await fill(file, bytes);
    await work();
  } finally {
    await rm(file, { force: true });
  }
}

export function diskRoom(database: Database, path: string, log: WriteAheadLog): Room {
  const reserve = reserveOf(path);
  const { blocks, bsize } = statfsSync(path);
  // Some file systems report no size.
  const reserveBytes = Math.floor(Math.min(MAX_RESERVE_BYTES, (blocks * bsize) / 4 || MAX_RESERVE_BYTES));
  // With less room than this, the disk counts as full.
  const turnBytes = Math.min(MAX_TURN_BYTES, reserveBytes / 4);
  // What the log holds must fit into the database once the reserve is given up.
  const logPages = Math.ceil(reserveBytes / 2 / PAGE_BYTES);
  database.run(`PRAGMA wal_autocheckpoint = ${logPages}`);

  function freeBytes(): number {
    const { bavail, bsize } = statfsSync(path);
    return bavail * bsize;
  }

  /** Rejects unless `bytes` can be written. The count of free blocks knows nothing of quotas. */
  const probe = (bytes: number): Promise<void> => holding(`${path}-probe`, bytes, async () => {});

  /** As far as it goes while turns are left some room. A reserve that comes out short is topped up later. */
  const refill = (): Promise<void> =>
    holding(`${path}-spare`, 2 * turnBytes, () => fill(reserve, reserveBytes)).catch(() => {});

  // It waits for plenty of room, so that it does not take back what a delete has just given up.
  const topUp = shared(async () => {
    if (sizeOf(reserve) < reserveBytes && freeBytes() >= 2 * reserveBytes) await refill();
  });
  const keep = (): void => void topUp().catch(() => {});

  const check = shared(async () => {
    await probe(turnBytes).catch((error) => (log.empty() ? probe(turnBytes) : Promise.reject(error)));
    keep();
  });

  /** Gives free pages back to the disk, in steps that the log has room for. */
  function shrink(): void {
    const freePages = database.query<{ freelist_count: number }, []>("PRAGMA freelist_count");
    for (let before = Infinity; ; ) {
      log.empty();
      const left = freePages.get()?.freelist_count ?? 0;
      // A store that was made without `auto_vacuum` keeps its free pages, and uses them again.
      if (left === 0 || left >= before) return;
      before = left;
      database.query(`PRAGMA incremental_vacuum(${Math.ceil(logPages / 2)})`).all();
    }
  }

  async function recover(): Promise<void> {
    try {
      shrink();
    } catch (error) {
      if (!isOutOfRoom(error)) throw error;
    }
    await refill();
  }

  return {
    keep,
    check,
    async borrow() {
      try {
        await probe(reserveBytes);
        return undefined;
      } catch {
        await rm(reserve, { force: true });
        return recover;
      }
    },
  };
}

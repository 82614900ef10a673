// Writes that come in one turn of the event loop share a transaction. With many sessions, committing each by
// itself would write the same few pages to the disk again and again.
import type { Database } from "bun:sqlite";
import { isBusy } from "./presence.ts";

interface Write {
  run(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

export interface GroupCommit {
  /** `run` is all or nothing, and may be tried twice. Resolves once it is committed. */
  write<T>(run: () => T): Promise<T>;
}

const PAUSE_MS = 50;

/** While `isPaused`, writes wait in order, without holding up the event loop. */
export function groupCommit(database: Database, isPaused = (): boolean => false): GroupCommit {
  const queue: Write[] = [];
  // Transactions are synchronous, so no reader sees one half done.
  const together = database.transaction((writes: Write[]) => writes.map(({ run }) => run()));

  function commit(writes: Write[]): void {
    try {
      const results = together.immediate(writes);
      for (const [index, { resolve }] of writes.entries()) resolve(results[index]);
    } catch (error) {
      // One write's fault must not fail the others. A lock would only be waited for again by each.
      const isFinal = writes.length === 1 || isBusy(error);
      for (const write of writes) {
        if (isFinal) write.reject(error);
        else commit([write]);
      }
    }
  }

  function flush(): void {
    if (isPaused()) setTimeout(flush, PAUSE_MS);
    else commit(queue.splice(0));
  }

  return {
    write: (run) =>
      new Promise((resolve, reject) => {
        if (queue.push({ run, resolve, reject }) === 1) setImmediate(flush);
      }),
  };
}

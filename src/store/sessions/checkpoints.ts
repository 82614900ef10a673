// What a session's calls have changed in a project's files. The content that they replaced is among its stored files.
import type { Driver } from "../driver.ts";
import { sql } from "../sql.ts";

/** What a path holds. */
export type FileState =
  | { kind: "file"; mode: number; digest: string }
  | { kind: "link"; target: string }
  | { kind: "folder"; mode: number };

/** Why a change cannot be undone. */
export type Skip = "secret" | "hidden" | "ignored" | "large" | "special" | "uncopied" | "moved";

/** `path` is relative to the project. A state is absent where there was nothing, and both are if it is skipped. */
export interface PathChange {
  path: string;
  before?: FileState;
  after?: FileState;
  skip?: Skip;
}

/** The changes of one tool call, or of one restore. */
export interface Checkpoint {
  /** A number of the call's turn, or that of the rewind. */
  sequence: number;
  folder: string;
  changes: PathChange[];
}

export interface CheckpointStore {
  /** It is on the disk once any later write is. Nothing is stored for a session that is gone. */
  add(sessionId: string, checkpoint: Checkpoint): Promise<void>;
  /** The oldest first. */
  since(sessionId: string, sequence: number): Promise<Checkpoint[]>;
}

export function checkpointStore(driver: Driver): CheckpointStore {
  return {
    async add(sessionId, { sequence, folder, changes }) {
      const insert = sql`
        INSERT INTO ab_checkpoints (session, sequence, folder, changes)
        SELECT id, ${sequence}, ${folder}, ${JSON.stringify(changes)} FROM ab_sessions WHERE id = ${sessionId}`;
      await driver.query(insert, { durable: false });
    },

    async since(sessionId, sequence) {
      const rows = await driver.query<Omit<Checkpoint, "changes"> & { changes: string }>(sql`
        SELECT sequence, folder, changes FROM ab_checkpoints
        WHERE session = ${sessionId} AND sequence >= ${sequence} ORDER BY serial`);
      return rows.map((row) => ({ ...row, changes: JSON.parse(row.changes) }));
    },
  };
}

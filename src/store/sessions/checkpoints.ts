// The content that calls have replaced is stored once for each session.
import type { Checkpoint } from "../../wire/checkpoints.ts";
import { Failure } from "../../wire/failure.ts";
import type { Driver } from "../driver.ts";
import { sql } from "../sql.ts";

import type { CheckpointStore } from "../types.ts";

export function checkpointStore(driver: Driver): CheckpointStore {
  return {
    async add(sessionId, { sequence, folder, changes }, options = { durable: false }) {
      const insert = sql`
        INSERT INTO ab_checkpoints (session, sequence, folder, changes)
        SELECT id, ${sequence}, ${folder}, ${JSON.stringify(changes)} FROM ab_sessions WHERE id = ${sessionId}`;
      await driver.query(insert, options);
    },

    async keep(sessionId, digest, content) {
      const insert = sql`
        INSERT INTO ab_checkpoint_contents (session, digest, data)
        SELECT id, ${digest}, ${content} FROM ab_sessions WHERE id = ${sessionId} ON CONFLICT DO NOTHING`;
      await driver.query(insert, { durable: false });
    },

    async content(sessionId, digest) {
      const [row] = await driver.query<{ data: Uint8Array }>(
        sql`SELECT data FROM ab_checkpoint_contents WHERE session = ${sessionId} AND digest = ${digest}`,
      );
      if (!row) throw new Failure("STORE_ERROR", "the store has no copy of what the file held");
      return Buffer.from(row.data);
    },

    async since(sessionId, sequence) {
      const rows = await driver.query<Omit<Checkpoint, "changes"> & { changes: string }>(sql`
        SELECT sequence, folder, changes FROM ab_checkpoints
        WHERE session = ${sessionId} AND sequence >= ${sequence} ORDER BY serial`);
      return rows.map((row) => ({ ...row, changes: JSON.parse(row.changes) }));
    },
  };
}

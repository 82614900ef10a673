// PostgreSQL does not tell a client how much room its disk has, so the disk counts as full from the first write
// that fails. Taking a claim and vacuuming need a little room, which a table of filler holds for them.
import { randomBytes } from "node:crypto";
import type { SQL } from "bun";
import { shared } from "../../system/waiting.ts";
import type { Room } from "../driver.ts";
import { codeOf, DISK_FULL } from "./errors.ts";

const PROBE_BYTES = 64 * 1024;

/** About 1 MiB, in rows too short to be compressed. */
const filler = (table: string): string =>
  `CREATE UNLOGGED TABLE ${table} AS SELECT repeat('x', 1000) AS filler FROM generate_series(1, 1000)`;

/** Only if it fits twice, so that it never takes back what a delete has just given up. */
const KEEP = `DO $$ BEGIN
  IF to_regclass('ab_reserve') IS NULL THEN
    ${filler("ab_reserve")}; ${filler("ab_reserve_twice")}; DROP TABLE ab_reserve_twice;
  END IF;
END $$`;

export function tableRoom(pool: SQL): Room & { noteFull(): void } {
  let isFull = false;

  /** Writes where a turn would, since the room that a vacuum frees stays inside its table. */
  const probe = shared(() =>
    pool.begin((client) => [
      client`INSERT INTO ab_contents (session, reference, content)
        VALUES ('', ${crypto.randomUUID()}, ${randomBytes(PROBE_BYTES / 2).toString("hex")})`,
      client`INSERT INTO ab_log (session, sequence, events) VALUES ('', 0, '[]')`,
      client`DELETE FROM ab_contents WHERE session = ''`,
      client`DELETE FROM ab_log WHERE session = ''`,
    ]),
  );

  const keep = shared(async () => {
    await pool.unsafe(KEEP).catch(() => {});
  });

  async function vacuum(): Promise<void> {
    const tables: { name: string }[] = await pool`
      SELECT quote_ident(tablename) AS name FROM pg_tables
      WHERE schemaname = current_schema() AND starts_with(tablename, 'ab_')
      ORDER BY pg_total_relation_size(format('%I.%I', schemaname, tablename)) DESC`;
    for (const { name } of tables) {
      // A table's first vacuum takes a few pages. That it fails for a small table must not keep the others full.
      await pool
        .unsafe(`VACUUM ${name}`)
        .catch((error) => codeOf(error) === DISK_FULL || Promise.reject(error));
    }
  }

  return {
    keep,
    noteFull() {
      isFull = true;
    },
    async check() {
      if (!isFull) return;
      await probe();
      // An attempt that fails takes all the room for a moment, so it comes before the server is ready.
      await keep();
      isFull = false;
    },
    async borrow() {
      try {
        await probe();
        return undefined;
      } catch (error) {
        if (codeOf(error) !== DISK_FULL) throw error;
        await pool.unsafe("DROP TABLE IF EXISTS ab_reserve");
        return vacuum;
      }
    },
  };
}

// A user's data as a whole, over all bundles.
import { DAY_MS, dayOf } from "../accounts/calls.ts";
import { noteDeletion } from "../deletions.ts";
import type { Driver } from "../driver.ts";
import { FILE_COLUMNS, type StoredFile } from "../files.ts";
import { MEMORY_COLUMNS, type MemoryRow, toMemory } from "../memories/rows.ts";
import { limitTo, type Sql, sql } from "../sql.ts";
import { valueStore } from "../values.ts";
import { eraseRest } from "./erasure.ts";
import type { User, UserStore } from "./types.ts";

const ADDRESS = { bundle: "", kind: "address", name: "" };
/** A server on the same database must never wait long. */
const BATCH_ROWS = 5000;

export function userStore(driver: Driver): UserStore {
  /** Who has an audience is in its JSON: `[scope, bundle, user, session?]`. */
  async function audiences(): Promise<Map<string | undefined, string[]>> {
    const rows = await driver.query<{ audience: string }>(sql`SELECT DISTINCT audience FROM ab_memories`);
    return Map.groupBy(
      rows.map(({ audience }) => audience),
      (audience) => JSON.parse(audience)[2],
    );
  }

  async function deleteInBatches(table: Sql, key: Sql, condition: Sql): Promise<void> {
    for (let count = 1; count > 0; ) {
      const batch = sql`SELECT ${key} FROM ${table} WHERE ${condition} ${limitTo(BATCH_ROWS)}`;
      const statement = sql`DELETE FROM ${table} WHERE ${key} IN (${batch}) AND ${condition}`;
      [count = 0] = await driver.transaction([statement]);
    }
  }

  return {
    async list() {
      const rows = await driver.query<Record<keyof User, never>>(sql`
        SELECT owner AS name,
          (SELECT value FROM ab_values WHERE owner = known.owner AND kind = ${ADDRESS.kind}) AS address,
          (SELECT max(occurred_at) FROM ab_audit WHERE owner = known.owner) AS "seenAt",
          coalesce(sessions, 0) AS sessions, "erasedAt"
        FROM (
          SELECT owner FROM ab_sessions UNION SELECT owner FROM ab_tokens UNION SELECT owner FROM ab_values
          UNION SELECT owner FROM ab_file_entries UNION SELECT owner FROM ab_audit UNION SELECT owner FROM ab_usage
          UNION SELECT owner FROM ab_deletions UNION SELECT owner FROM ab_runs
          UNION SELECT value FROM ${driver.dialect.list([...(await audiences()).keys()].flatMap((user) => user ?? []))}
        ) AS known
        LEFT JOIN (SELECT owner, count(*) AS sessions FROM ab_sessions GROUP BY owner) AS counted USING (owner)
        LEFT JOIN (
          SELECT owner, max(deleted_at) AS "erasedAt" FROM ab_deletions WHERE session IS NULL GROUP BY owner
        ) AS erased USING (owner)
        WHERE owner <> '' ORDER BY owner`);
      return rows.map(({ name, address, sessions, seenAt, erasedAt }) => ({
        name,
        address: address ? JSON.parse(address) : undefined,
        sessions,
        seenAt: seenAt ?? undefined,
        erasedAt: erasedAt ?? undefined,
      }));
    },

    setAddress: async (user, address) => void (await valueStore(driver).set({ user, ...ADDRESS }, address)),

    files: (user) =>
      driver.query<StoredFile>(sql`
        SELECT ${FILE_COLUMNS} FROM ab_file_entries WHERE owner = ${user} AND created_at IS NOT NULL
        ORDER BY created_at, id`),

    async *memories(user) {
      for (const audience of (await audiences()).get(user) ?? []) {
        const [, bundle, , sessionId] = JSON.parse(audience);
        const rows = await driver.query<MemoryRow>(sql`
          SELECT ${MEMORY_COLUMNS} FROM ab_memories WHERE audience = ${audience} AND content IS NOT NULL
          ORDER BY serial`);
        for (const row of rows) yield { ...toMemory(row), bundle, sessionId };
      }
    },

    async values(user) {
      const rows = await driver.query<{ bundle: string; kind: string; name: string; value: string }>(
        sql`SELECT bundle, kind, name, value FROM ab_values WHERE owner = ${user} ORDER BY bundle, kind, name`,
      );
      // A sealed text starts with its version, as no JSON does.
      return rows.map(({ value, ...key }) => (value[0] === "v" ? key : { ...key, value: JSON.parse(value) }));
    },

    async erase(user) {
      const own = driver.dialect.list((await audiences()).get(user) ?? []);
      await driver.transaction([...eraseRest({ user, audiences: own }), ...noteDeletion(user)]);
    },

    scrub: async () => driver.scrub?.(),

    async unusedSince(bundle, time, limit) {
      const rows = await driver.query<{ id: string }>(sql`
        SELECT id FROM ab_sessions WHERE bundle = ${bundle} AND updated_at < ${time}
        ORDER BY updated_at ${limitTo(limit)}`);
      return rows.map(({ id }) => id);
    },

    async forgetAccounts(bundle, time) {
      const ofBundle = sql`bundle IN (${bundle}, '')`;
      await deleteInBatches(sql`ab_audit`, sql`serial`, sql`occurred_at < ${time} AND ${ofBundle}`);
      // A day's calls go together, since a part of a day is summed from them.
      await deleteInBatches(
        sql`ab_calls`,
        sql`ended_at`,
        sql`ended_at < ${dayOf(time) * DAY_MS} AND ${ofBundle}`,
      );
    },
  };
}

import type { Driver } from "../driver.ts";
import { joinSql, limitTo, type Sql, sql } from "../sql.ts";
import type { MemoryStore, Viewer } from "../types.ts";
import { importMemories } from "./imports.ts";
import {
  audienceOf,
  audiencesOf,
  checked,
  insertOnce,
  MEMORY_COLUMNS,
  type MemoryRow,
  newRow,
  toMemory,
  unindexing,
} from "./rows.ts";
import { search } from "./search.ts";
import { reseed, seed, unseed } from "./seeds.ts";

const ORDER = sql`ORDER BY priority DESC, serial DESC`;

export function memoryStore(driver: Driver): MemoryStore {
  return {
    async add(viewer, { scope, content }) {
      const row = newRow({ audience: audienceOf(viewer, scope), content: checked(content) });
      await insertOnce(driver, [row]);
      return toMemory(row);
    },

    async get(viewer, ids) {
      const rows = await driver.query<MemoryRow>(sql`
        SELECT ${MEMORY_COLUMNS} FROM ab_memories
        WHERE id IN (SELECT value FROM ${driver.dialect.list(ids)}) AND content IS NOT NULL`);
      const audiences = audiencesOf(viewer);
      return rows.filter(({ audience }) => audiences.includes(audience)).map(toMemory);
    },

    async list(viewer, limit, scopes) {
      // One short walk of the index for each audience; `audience IN (…)` would sort all their rows.
      const walks = audiencesOf(viewer, scopes).map(
        (audience) => sql`SELECT * FROM (
          SELECT ${MEMORY_COLUMNS} FROM ab_memories WHERE audience = ${audience} AND content IS NOT NULL
          ${ORDER} ${limitTo(limit)}) AS walk`,
      );
      const rows = await driver.query<MemoryRow>(joinSql(walks, " UNION ALL "));
      rows.sort((a, b) => b.priority - a.priority || b.serial - a.serial);
      return rows.slice(0, limit).map(toMemory);
    },

    async search(viewer, query, limit) {
      const rows = await search(driver, audiencesOf(viewer), query, limit);
      return rows.map(toMemory);
    },

    async forget(viewer, id, scopes) {
      const [row] = await driver.query<MemoryRow>(
        sql`SELECT ${MEMORY_COLUMNS} FROM ab_memories WHERE id = ${id} AND content IS NOT NULL`,
      );
      if (!row || !audiencesOf(viewer, scopes).includes(row.audience)) return false;
      const erase =
        row.origin === null
          ? sql`DELETE FROM ab_memories`
          : sql`UPDATE ab_memories SET heading = NULL, content = NULL`;
      const [erased] = await driver.transaction([
        sql`${erase} WHERE id = ${id} AND content IS NOT NULL`,
        unindexing(driver.dialect, row),
      ]);
      return erased === 1;
    },

    forgetSession: async (viewer) =>
      void (await driver.transaction(await eraseSessionMemories(driver, viewer))),

    seed: (tenant, seeds) => seed(driver, tenant, seeds),
    unseed: (tenant) => unseed(driver, tenant),
    reseed: (filter, seeds) => reseed(driver, filter, seeds),

    import: (viewer, memories) => importMemories(driver, viewer, memories),
  };
}

/** The statements that remove the memories of the viewer's session. */
export async function eraseSessionMemories(driver: Driver, viewer: Viewer): Promise<Sql[]> {
  const own = sql`FROM ab_memories WHERE audience = ${audienceOf(viewer, "session")} AND content IS NOT NULL`;
  const rows = await driver.query<MemoryRow>(sql`SELECT ${MEMORY_COLUMNS} ${own}`);
  return [sql`DELETE ${own}`, ...rows.map((row) => unindexing(driver.dialect, row))];
}

// The addresses whose bundles may use what is stored under an id. Replicas share this, as they share the data.
import type { Driver } from "./driver.ts";
import { sql } from "./sql.ts";
import { ABSENT, valueStore } from "./values.ts";

export interface SourceStore {
  list(bundle: string): Promise<string[]>;
  add(bundle: string, source: string): Promise<void>;
  /** Whether the id has a session, a memory, a file, a login or a tool's state. */
  hasData(bundle: string): Promise<boolean>;
}

const KIND = "source";

export function sourceStore(driver: Driver): SourceStore {
  const values = valueStore(driver);
  return {
    list: async (bundle) => (await values.list({ user: "", bundle, kind: KIND })).map(({ name }) => name),
    async add(bundle, name) {
      await values.set({ user: "", bundle, kind: KIND, name }, true, { revision: ABSENT });
    },
    async hasData(bundle) {
      const rows = await driver.query(sql`
        SELECT 1 AS found WHERE EXISTS (SELECT 1 FROM ab_sessions WHERE bundle = ${bundle})
          OR EXISTS (SELECT 1 FROM ab_values WHERE bundle = ${bundle} AND kind <> ${KIND})
          OR EXISTS (SELECT 1 FROM ab_file_entries WHERE bundle = ${bundle})`);
      if (rows.length > 0) return true;
      const memories = await driver.query<{ audience: string }>(
        sql`SELECT DISTINCT audience FROM ab_memories`,
      );
      return memories.some(({ audience }) => JSON.parse(audience)[1] === bundle);
    },
  };
}

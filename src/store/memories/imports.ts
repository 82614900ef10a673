// Memories from another program's store.
import { sha256 } from "../../system/ids.ts";
import type { Driver } from "../driver.ts";
import { sql } from "../sql.ts";
import type { ImportedMemory, Tenant } from "../types.ts";
import {
  audienceOf,
  audiencesOf,
  checked,
  indexing,
  insertOnce,
  type MemoryRow,
  newRow,
  readOrigins,
  unindexing,
} from "./rows.ts";

/** Each commit rewrites pages all over the indexes, but a server on the same database must never wait long. */
const BATCH = 4000;

export async function importMemories(
  driver: Driver,
  tenant: Tenant,
  memories: ImportedMemory[],
): Promise<number> {
  const rows = memories.map(({ scope, key, heading = null, content, createdAt }) => {
    const origin = sha256(JSON.stringify(["import", key]));
    return newRow({
      audience: audienceOf(tenant, scope),
      origin,
      heading,
      content: checked(content),
      createdAt,
    });
  });
  let written = 0;
  for (let start = 0; start < rows.length; start += BATCH) {
    written += await importBatch(driver, tenant, rows.slice(start, start + BATCH));
  }
  return written;
}

async function importBatch(
  driver: Driver,
  tenant: Tenant,
  rows: Omit<MemoryRow, "serial">[],
): Promise<number> {
  const origins = rows.map((row) => row.origin ?? "");
  const earlier = Map.groupBy(await readOrigins(driver, origins, audiencesOf(tenant)), (row) => row.origin);
  const own = audienceOf(tenant, "user");
  const moves = rows.flatMap(({ origin, audience }) => {
    const [copy, ...others] = earlier.get(origin) ?? [];
    if (audience === own || copy?.audience !== own || copy.content === null || others.length > 0) return [];
    return [{ from: { ...copy, content: copy.content }, audience }];
  });
  await driver.transaction(
    moves.flatMap(({ from, audience }) => [
      sql`UPDATE ab_memories SET audience = ${audience} WHERE id = ${from.id}`,
      unindexing(driver.dialect, from),
      indexing(driver.dialect, { ...from, audience }),
    ]),
  );
  const fresh = rows.filter((row) => !earlier.has(row.origin));
  return moves.length + (await insertOnce(driver, fresh));
}

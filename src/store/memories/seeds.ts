// The sections of USER.md, as memories of each user.
import { sha256 } from "../../system/ids.ts";
import type { Driver } from "../driver.ts";
import { sql } from "../sql.ts";
import type { Seed, SeedReport, Tenant } from "../types.ts";
import {
  audienceOf,
  indexing,
  insertOnce,
  MEMORY_COLUMNS,
  type MemoryRow,
  newRow,
  type OriginRow,
  readOrigins,
  unindexing,
} from "./rows.ts";

/** Later than any time, so that seeds are listed first. */
const TOP_PRIORITY = 2 ** 50;

/** A seed is known by its bundle and heading. A heading that is repeated is numbered. */
function byOrigin(bundle: string, seeds: Seed[]): Map<string, Seed & { priority: number }> {
  const counts = new Map<string, number>();
  return new Map(
    seeds.map(({ heading, content }, index) => {
      const count = (counts.get(heading) ?? 0) + 1;
      counts.set(heading, count);
      const origin = sha256(JSON.stringify(["seed", bundle, heading, count]));
      return [origin, { heading, content, priority: TOP_PRIORITY - index }];
    }),
  );
}

/** Those of `rows` that are not forgotten and differ from their seed. */
function findOutdated(rows: OriginRow[], seeds: Map<string, Seed>): { row: MemoryRow; seed: Seed }[] {
  return rows.flatMap(({ content, ...row }) => {
    const seed = seeds.get(row.origin ?? "");
    return seed && content !== null && content !== seed.content ? [{ row: { ...row, content }, seed }] : [];
  });
}

export async function seed(driver: Driver, tenant: Tenant, seeds: Seed[]): Promise<SeedReport> {
  if (seeds.length === 0) return { added: 0, outdated: [] };
  const audience = audienceOf(tenant, "user");
  const wanted = byOrigin(tenant.bundle, seeds);
  const rows = await readOrigins(driver, [...wanted.keys()], [audience]);
  const outdated = findOutdated(rows, wanted).map(({ seed }) => seed.heading);
  for (const { origin } of rows) wanted.delete(origin ?? "");
  const missing = [...wanted].map(([origin, seed]) => newRow({ ...seed, audience, origin }));
  return { added: await insertOnce(driver, missing), outdated };
}

export async function reseed(
  driver: Driver,
  { bundle, user }: { bundle: string; user?: string },
  seeds: Seed[],
): Promise<number> {
  const wanted = byOrigin(bundle, seeds);
  const audiences = user === undefined ? undefined : [audienceOf({ bundle, user }, "user")];
  const rows = await readOrigins(driver, [...wanted.keys()], audiences);
  let updated = 0;
  for (const { row, seed } of findOutdated(rows, wanted)) {
    const [changed = 0] = await driver.transaction([
      sql`UPDATE ab_memories SET content = ${seed.content} WHERE id = ${row.id} AND content IS NOT NULL`,
      unindexing(driver.dialect, row),
      indexing(driver.dialect, { ...row, content: seed.content }),
    ]);
    updated += changed;
  }
  return updated;
}

export async function unseed(driver: Driver, tenant: Tenant): Promise<void> {
  const seeds = sql`ab_memories WHERE audience = ${audienceOf(tenant, "user")} AND priority > ${TOP_PRIORITY / 2}`;
  const rows = await driver.query<MemoryRow>(
    sql`SELECT ${MEMORY_COLUMNS} FROM ${seeds} AND content IS NOT NULL`,
  );
  await driver.transaction([
    ...rows.map((row) => unindexing(driver.dialect, row)),
    sql`DELETE FROM ${seeds}`,
  ]);
}

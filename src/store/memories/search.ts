// The memories' side of the index: a plain table of terms.
import type { Driver } from "../driver.ts";
import { type Postings, rank } from "../search/rank.ts";
import { sql } from "../sql.ts";
import { MEMORY_COLUMNS, type MemoryRow, termKey, termsOf } from "./rows.ts";

/** How many more than asked for are read, to be ranked again by their length. */
const SPARE_CANDIDATES = 50;

async function lookUp(driver: Driver, audiences: string[], terms: string[]): Promise<Postings[]> {
  const keys = terms.flatMap((term) => audiences.map((audience) => termKey(audience, term)));
  // One row of text for each key costs a fraction of one row for each memory.
  const rows = await driver.query<{ key: number; memories: string | null }>(sql`
    SELECT CAST(value AS bigint) AS key,
      (SELECT ${driver.dialect.joined(sql`memory`)} FROM ab_terms WHERE term = CAST(value AS bigint)) AS memories
    FROM ${driver.dialect.list(keys)}`);
  const found = new Map(rows.map((row) => [row.key, row.memories]));
  return terms.map((term) => {
    const lists = audiences.flatMap((audience) => found.get(termKey(audience, term)) ?? []);
    const serials: number[] = JSON.parse(`[${lists.join()}]`);
    return { term, entries: serials.sort((a, b) => a - b) };
  });
}

export async function search(
  driver: Driver,
  audiences: string[],
  query: string,
  limit: number,
): Promise<MemoryRow[]> {
  const index = { lookUp: (terms: string[]) => lookUp(driver, audiences, terms) };
  const scores = await rank(index, query, limit + SPARE_CANDIDATES);
  const candidates = driver.dialect.list([...scores.keys()]);
  const rows = await driver.query<MemoryRow>(sql`
    SELECT ${MEMORY_COLUMNS} FROM ab_memories
    WHERE serial IN (SELECT CAST(value AS bigint) FROM ${candidates}) AND content IS NOT NULL`);
  return (
    rows
      // Keys are hashes, so they find memories but do not decide who sees them.
      .filter((row) => audiences.includes(row.audience))
      // Of two that match alike, the shorter is more about the query.
      .map((row) => ({ row, score: (scores.get(row.serial) ?? 0) / Math.log(100 + termsOf(row).size) }))
      .sort((a, b) => b.score - a.score || b.row.serial - a.row.serial)
      .slice(0, limit)
      .map(({ row }) => row)
  );
}

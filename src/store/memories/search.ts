// Ranked search over a plain table of terms. The databases' own engines rank by statistics of all users'
// memories, disagree with each other, and find no word inside a Chinese sentence.
import type { Driver } from "../driver.ts";
import { sql } from "../sql.ts";
import { MEMORY_COLUMNS, type MemoryRow, termKey, termsOf } from "./rows.ts";
import { queryTerms } from "./words.ts";

const MAX_QUERY_LENGTH = 4096;
const MAX_TERMS = 64;
/** How many more than asked for are read, to be ranked again by their length. */
const SPARE_CANDIDATES = 50;
/** A lone character says less than a word. */
const CHARACTER_WEIGHT = 0.4;

interface Match {
  term: string;
  /** The serial numbers of the memories that have it. */
  memories: number[];
}

interface WeightedList {
  weight: number;
  /** In rising order. */
  memories: number[];
}

async function lookUp(driver: Driver, audiences: string[], allTerms: string[]): Promise<Match[]> {
  const terms = allTerms.slice(0, MAX_TERMS);
  if (terms.length === 0) return [];
  const keys = terms.flatMap((term) => audiences.map((audience) => termKey(audience, term)));
  // One row of text for each key costs a fraction of one row for each memory.
  const rows = await driver.query<{ key: number; memories: string | null }>(sql`
    SELECT CAST(value AS bigint) AS key,
      (SELECT ${driver.dialect.joined(sql`memory`)} FROM ab_terms WHERE term = CAST(value AS bigint)) AS memories
    FROM ${driver.dialect.list(keys)}`);
  const found = new Map(rows.map((row) => [row.key, row.memories]));
  const matches = terms.map((term): Match => {
    const lists = audiences.flatMap((audience) => found.get(termKey(audience, term)) ?? []);
    return { term, memories: JSON.parse(`[${lists.join()}]`) };
  });
  return matches.filter((match) => match.memories.length > 0);
}

/** Each term counts for more the rarer it is. */
function weigh(words: Match[], characters: Match[]): WeightedList[] {
  const matches = [...words, ...characters];
  const commonest = Math.max(...matches.map((match) => match.memories.length));
  return matches.map((match) => {
    const rarity = Math.log(1 + commonest / match.memories.length);
    const weight = characters.includes(match) ? rarity * CHARACTER_WEIGHT : rarity;
    return { weight, memories: match.memories.sort((a, b) => a - b) };
  });
}

/** The memories with the highest sums of weights, by serial number. Merges the lists from the newest down. */
function best(lists: WeightedList[], count: number): Map<number, number> {
  const top: [serial: number, score: number][] = [];
  for (;;) {
    let newest = 0;
    for (const { memories } of lists) newest = Math.max(newest, memories.at(-1) ?? 0);
    if (newest === 0) return new Map(top);
    let score = 0;
    for (const { memories, weight } of lists) {
      if (memories.at(-1) !== newest) continue;
      memories.pop();
      score += weight;
    }
    if (score <= (top[count - 1]?.[1] ?? 0)) continue;
    top.splice(top.findLastIndex(([, other]) => other >= score) + 1, 0, [newest, score]);
    top.splice(count);
  }
}

export async function search(
  driver: Driver,
  audiences: string[],
  query: string,
  limit: number,
): Promise<MemoryRow[]> {
  const { terms, characters } = queryTerms(query.slice(0, MAX_QUERY_LENGTH));
  const words = await lookUp(driver, audiences, terms);
  const unmatched = characters.filter((character) => !words.some(({ term }) => term.includes(character)));
  const scores = best(weigh(words, await lookUp(driver, audiences, unmatched)), limit + SPARE_CANDIDATES);
  const candidates = driver.dialect.list([...scores.keys()]);
  const rows = await driver.query<MemoryRow>(sql`
    SELECT ${MEMORY_COLUMNS} FROM ab_memories
    WHERE serial IN (SELECT CAST(value AS bigint) FROM ${candidates}) AND content IS NOT NULL`);
  return (
    rows
      // Keys are hashes, so they find memories but do not decide who sees them.
      .filter((row) => audiences.includes(row.audience))
      // Of two that match alike, the shorter is more about the query.
      .map((row) => ({ row, rank: (scores.get(row.serial) ?? 0) / Math.log(100 + termsOf(row).size) }))
      .sort((a, b) => b.rank - a.rank || b.row.serial - a.row.serial)
      .slice(0, limit)
      .map(({ row }) => row)
  );
}

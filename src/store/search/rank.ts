// Ranks what has a query's terms, for memories and knowledge alike. The databases' own engines rank by statistics
// of all users' memories, disagree with each other, and find no word inside a Chinese sentence.
import { queryTerms } from "./words.ts";

const MAX_QUERY_LENGTH = 4096;
const MAX_TERMS = 64;
/** A lone character says less than a word. */
const CHARACTER_WEIGHT = 0.4;

/** The entries that have one term. */
export interface Postings {
  term: string;
  /** Their numbers, in rising order, from 1. */
  entries: ArrayLike<number>;
  /** How much each is about the term, if they differ in that. */
  strengths?: ArrayLike<number>;
}

export interface Index {
  lookUp(terms: string[]): Postings[] | Promise<Postings[]>;
  /** The number of its entries. Without it, the commonest term's stands in. */
  size?: number;
}

/** The `count` best entries with their scores, best first. Of two that match alike, the later one wins. */
export async function rank(index: Index, query: string, count: number): Promise<Map<number, number>> {
  const lookUp = async (terms: string[]): Promise<Postings[]> =>
    terms.length === 0
      ? []
      : (await index.lookUp(terms.slice(0, MAX_TERMS))).filter(({ entries }) => entries.length > 0);
  const { terms, characters } = queryTerms(query.slice(0, MAX_QUERY_LENGTH));
  const words = await lookUp(terms);
  const lone = await lookUp(characters.filter((each) => !words.some(({ term }) => term.includes(each))));
  const lists = [...words, ...lone];
  const size = index.size ?? Math.max(...lists.map(({ entries }) => entries.length));
  const cursors = lists.map((list): Cursor => {
    const { entries, strengths } = list;
    const rarity = Math.log(1 + size / entries.length);
    const weight = lone.includes(list) ? rarity * CHARACTER_WEIGHT : rarity;
    return { entries, strengths, weight, left: entries.length };
  });
  return best(cursors, count);
}

interface Cursor extends Omit<Postings, "term"> {
  weight: number;
  left: number;
}

const nextOf = ({ entries, left }: Cursor): number => (left > 0 ? (entries[left - 1] ?? 0) : 0);

/** Merges the lists from their ends. */
function best(cursors: Cursor[], count: number): Map<number, number> {
  const top: [entry: number, score: number][] = [];
  let entry = Math.max(0, ...cursors.map(nextOf));
  while (entry > 0) {
    let score = 0;
    let next = 0;
    for (const cursor of cursors) {
      if (nextOf(cursor) === entry) {
        cursor.left--;
        score += cursor.weight * (cursor.strengths?.[cursor.left] ?? 1);
      }
      next = Math.max(next, nextOf(cursor));
    }
    if (score > (top[count - 1]?.[1] ?? 0)) {
      top.splice(top.findLastIndex(([, other]) => other >= score) + 1, 0, [entry, score]);
      top.splice(count);
    }
    entry = next;
  }
  return new Map(top);
}

// A part of the index of a bundle's knowledge: a SQLite file that is written once. A term's passages share one row,
// where each memory has its own, because documents have a hundred times the terms and never change one by one.
import { Database } from "bun:sqlite";
import { renameSync } from "node:fs";
import { type Postings, rank } from "./rank.ts";
import { countTerms } from "./words.ts";

export interface Passage {
  /** Relative to the bundle. */
  file: string;
  /** Where it is in the file, such as `lines 3-9`. */
  place: string;
  /** The headings that it stands under. */
  heading: string;
  text: string;
}

/** Part of a segment's name. Raise it with any change to the format, the terms or the passages. */
export const SEGMENT_VERSION = 3;

/** BM25's k1 and b. */
const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;
/** A posting is the passage's number, above a byte for its strength. */
const STRENGTHS = 256;

/** A file's name and headings say what all of a passage is about, so they count twice. */
function termsOf({ file, heading, text }: Passage): Map<string, number> {
  const title = `${file.replace(/^[^/]*|\.\w+$/g, "")} ${heading}`;
  return countTerms(`${title}\n${title}\n${text}`);
}

function* postingsOf(passages: Passage[]): Generator<[term: string, postings: Uint32Array]> {
  // A strength needs the average length, so each posting first holds the term's count in its place.
  const counted = new Map<string, number[]>();
  const lengths = passages.map((passage, number) => {
    let length = 0;
    for (const [term, count] of termsOf(passage)) {
      const posting = number * STRENGTHS + Math.min(count, STRENGTHS - 1);
      if (!counted.get(term)?.push(posting)) counted.set(term, [posting]);
      length += count;
    }
    return length;
  });
  const average = lengths.reduce((sum, length) => sum + length, 0) / lengths.length;

  function withStrength(posting: number): number {
    const count = posting % STRENGTHS;
    const length = lengths[(posting - count) / STRENGTHS] ?? average;
    const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * length) / average);
    return posting - count + Math.ceil(((STRENGTHS - 1) * count) / (count + damping));
  }

  for (const term of [...counted.keys()].sort()) {
    yield [term, new Uint32Array(counted.get(term)?.map(withStrength) ?? [])];
  }
}

/** `problems` are the sentences about files that gave no passages. */
export function writeSegment(path: string, passages: Passage[], problems: string[]): void {
  const draft = `${path}.${crypto.randomUUID()}`;
  {
    using database = new Database(draft);
    database.run(`PRAGMA journal_mode = memory;
      CREATE TABLE passages (number integer PRIMARY KEY, file, place, heading, text);
      CREATE TABLE terms (term text PRIMARY KEY, postings) WITHOUT ROWID;
      CREATE TABLE problems (problem)`);
    database.transaction(() => {
      const addPassage = database.query("INSERT INTO passages VALUES (?, ?, ?, ?, ?)");
      for (const [number, { file, place, heading, text }] of passages.entries()) {
        addPassage.run(number, file, place, heading, text);
      }
      const addTerm = database.query("INSERT INTO terms VALUES (?, ?)");
      for (const [term, postings] of postingsOf(passages)) addTerm.run(term, postings);
      for (const problem of problems) database.run("INSERT INTO problems VALUES (?)", [problem]);
    })();
  }
  renameSync(draft, path);
}

export interface KnowledgeIndex extends Disposable {
  problems: string[];
  /** Best first. */
  search(query: string, count: number): Promise<Passage[]>;
}

/** The files stay open, so it does not matter if they are deleted. */
export function openSegments(paths: string[]): KnowledgeIndex {
  let size = 0;
  const segments = paths.map((path) => {
    const database = new Database(path, { readonly: true });
    // The system caches the file already, and nobody writes to it.
    database.run("PRAGMA cache_size = 16; PRAGMA locking_mode = exclusive");
    const first = size + 1;
    size += Number(database.query("SELECT max(number) + 1 FROM passages").values()[0]?.[0]);
    return { database, first };
  });

  function postings(term: string): Postings {
    const lists = segments.map(({ database, first }) => {
      const row = database
        .query<{ postings: Uint8Array }, [string]>("SELECT postings FROM terms WHERE term = ?")
        .get(term);
      return { first, packed: new Uint32Array(row?.postings.buffer ?? new ArrayBuffer(0)) };
    });
    const entries = new Uint32Array(lists.reduce((sum, { packed }) => sum + packed.length, 0));
    const strengths = new Uint8Array(entries.length);
    let at = 0;
    for (const { first, packed } of lists) {
      for (const posting of packed) {
        entries[at] = first + Math.floor(posting / STRENGTHS);
        strengths[at++] = posting % STRENGTHS;
      }
    }
    return { term, entries, strengths };
  }

  function passage(entry: number): Passage[] {
    const segment = segments.findLast(({ first }) => first <= entry);
    const query = "SELECT file, place, heading, text FROM passages WHERE number = ?";
    return segment?.database.query<Passage, [number]>(query).all(entry - segment.first) ?? [];
  }

  return {
    problems: segments.flatMap(({ database }) =>
      database.query("SELECT * FROM problems").values().map(String),
    ),
    async search(query, count) {
      const scores = await rank({ size, lookUp: (terms) => terms.map(postings) }, query, count);
      return [...scores.keys()].flatMap(passage);
    },
    [Symbol.dispose]() {
      for (const { database } of segments) database.close();
    },
  };
}

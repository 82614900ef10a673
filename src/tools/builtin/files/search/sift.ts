// Spares grep the files that hold no match. Ripgrep reads a batch of folders while the walk finds the next.
import type { Progress } from "./grep.ts";
import type { Entry } from "./listings.ts";
import { loosePattern } from "./loose-pattern.ts";
import { filesWithout, installRipgrep, untouchedSince } from "./ripgrep.ts";
import { letSketchingFinish } from "./sketches.ts";
import type { Run } from "./walk.ts";

/** So few files are read sooner than ripgrep starts: for literals alone, and with the pattern itself. */
const FIRST_FILES = 200;
const FIRST_FILES_WITHOUT_LITERALS = 25;
/** While matches come this often, the search will soon have enough, and ripgrep would only run ahead of it. */
const FILES_PER_MATCH = 10;
/** Batches grow, so that a common pattern has its results early, and a rare one starts few processes. */
const GROWTH = 4;
const MAX_BATCH_FILES = 8192;
/** Well within every system's limit on a command line. */
const MAX_BATCH_LENGTH = 96 * 1024;

export interface Sieve extends Progress {
  root: string;
  /** Where ripgrep is kept. */
  cache: string;
  /** A glob that the names of the files fit. */
  names: string;
  hasLiterals: boolean;
}

function* batchesOf(runs: Iterable<Run>): Generator<Run[]> {
  let batch: Run[] = [];
  let [files, length, limit] = [0, 0, FIRST_FILES * GROWTH];
  for (const run of runs) {
    const isFull = files + run.files.length > limit || length > MAX_BATCH_LENGTH;
    if (isFull) {
      yield batch;
      batch = [];
      [files, length, limit] = [0, 0, Math.min(limit * GROWTH, MAX_BATCH_FILES)];
    }
    batch.push(run);
    files += run.files.length;
    length += run.folder.length;
  }
  yield batch;
}

/** For each folder that ripgrep has read, the files in which it found no match. */
type Verdicts = Map<string, Entry[]>;

async function addVerdicts(
  verdicts: Verdicts,
  batch: Run[],
  { root, cache, names, patterns }: Sieve,
): Promise<void> {
  // A folder with subfolders may have runs in several batches.
  const runs = batch.filter((run) => !verdicts.has(run.folder) && !run.isSparse);
  const folders = [...new Set(runs.map(({ folder }) => folder))];
  const isWorthIt = runs.reduce((count, run) => count + run.files.length, 0) > FIRST_FILES / 2;
  const program = isWorthIt && (await installRipgrep(cache));
  if (!program) return;
  const started = Date.now();
  const without = await filesWithout({ program, names, patterns: patterns().map(loosePattern) }, folders);
  const untouched = untouchedSince(started, root, folders);
  for (const { folder, entries } of runs) {
    if (!untouched.has(folder) || verdicts.has(folder)) continue;
    // Two names that are not UTF-8 may read the same.
    const isWithout = ({ name }: Entry): boolean =>
      without.has(`${folder}/${name}`) && !name.includes("\ufffd");
    verdicts.set(folder, entries.filter(isWithout));
  }
}

function narrowed(run: Run, verdicts: Verdicts): Run {
  const without = new Set(verdicts.get(run.folder));
  return { ...run, files: run.files.filter((entry) => !without.has(entry)) };
}

async function* withRipgrep(runs: Iterable<Run>, sieve: Sieve): AsyncGenerator<Run> {
  const verdicts: Verdicts = new Map();
  let previous: Run[] = [];
  let reading: Promise<void> | undefined;
  for (const batch of batchesOf(runs)) {
    await reading;
    yield* previous.map((run) => narrowed(run, verdicts));
    previous = batch;
    reading = addVerdicts(verdicts, batch, sieve);
    // Lets ripgrep start before the walk goes on.
    await new Promise(setImmediate);
  }
  await reading;
  yield* previous.map((run) => narrowed(run, verdicts));
}

/** The runs, in order, without some files in which no pattern matches. */
export async function* sift(runs: Iterable<Run>, sieve: Sieve): AsyncGenerator<Run> {
  const first = sieve.hasLiterals ? FIRST_FILES : FIRST_FILES_WITHOUT_LITERALS;
  let read = 0;
  const rest: Iterator<Run> = runs[Symbol.iterator]();
  for (let next = rest.next(); !next.done; next = rest.next()) {
    read += next.value.files.length;
    if (read > first + FILES_PER_MATCH * sieve.matches()) {
      if (sieve.hasLiterals) await letSketchingFinish();
      return yield* withRipgrep(Iterator.concat([next.value], Iterator.from(rest)), sieve);
    }
    yield next.value;
  }
}

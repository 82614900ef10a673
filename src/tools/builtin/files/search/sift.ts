// Spares grep the files that hold no match. Ripgrep reads a batch of folders while the walk finds the next.
import type { Entry } from "./listings.ts";
import { loosePattern } from "./loose-pattern.ts";
import { filesWithout, installRipgrep, untouchedSince } from "./ripgrep.ts";
import type { Run } from "./walk.ts";

/** So few files are read sooner than ripgrep starts. */
const FIRST_FILES = 200;
/** Ripgrep reads whole folders, so it gets only those of which at least this share is left to search. */
const MIN_SHARE = 0.25;
/** Batches grow, so that a common pattern has its results early, and a rare one starts few processes. */
const GROWTH = 8;
const MAX_BATCH_FILES = 8192;
/** Well within every system's limit on a command line. */
const MAX_BATCH_LENGTH = 96 * 1024;

export interface Sieve {
  root: string;
  /** Where ripgrep is kept. */
  cache: string;
  /** A glob that the names of the files fit. */
  names: string;
  /** Asked for each batch. A file is kept if any of them may match in it. */
  patterns(): RegExp[];
}

function* batchesOf(runs: Iterable<Run>): Generator<Run[]> {
  let batch: Run[] = [];
  let [files, length, limit] = [0, 0, FIRST_FILES];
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

/** For each folder that ripgrep has read, paths in which it found no match. */
type Verdicts = Map<string, Set<string>>;

async function addVerdicts(
  verdicts: Verdicts,
  batch: Run[],
  { root, cache, names, patterns }: Sieve,
): Promise<void> {
  // A folder with subfolders may have runs in several batches.
  const runs = batch.filter(
    (run) => !verdicts.has(run.folder) && run.files.length >= run.folderSize * MIN_SHARE,
  );
  const folders = [...new Set(runs.map(({ folder }) => folder))];
  const isWorthIt = runs.reduce((count, run) => count + run.files.length, 0) > FIRST_FILES / 2;
  const program = isWorthIt && (await installRipgrep(cache));
  if (!program) return;
  const started = Date.now();
  const without = await filesWithout({ program, names, patterns: patterns().map(loosePattern) }, folders);
  const untouched = untouchedSince(started, root, folders);
  for (const folder of folders) if (untouched.has(folder)) verdicts.set(folder, without);
}

function narrowed(run: Run, verdicts: Verdicts): Run {
  const without = verdicts.get(run.folder);
  // Two names that are not UTF-8 may read the same.
  const mayMatch = ({ name }: Entry): boolean =>
    !without?.has(`${run.folder}/${name}`) || name.includes("\ufffd");
  return { ...run, files: run.files.filter(mayMatch) };
}

/** The runs, in order, without some files in which no pattern matches. */
export async function* sift(runs: Iterable<Run>, sieve: Sieve): AsyncGenerator<Run> {
  const batches = batchesOf(runs);
  yield* batches.next().value ?? [];
  const verdicts: Verdicts = new Map();
  let previous: Run[] = [];
  let reading: Promise<void> | undefined;
  for (const batch of batches) {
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

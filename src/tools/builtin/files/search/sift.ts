// Spares grep the files that hold no match. Ripgrep reads a batch of folders while the walk finds the next.
import { filesWithout, installRipgrep, untouchedSince } from "./ripgrep.ts";
import { pathsOf, type Run } from "./walk.ts";

/** So few files are read sooner than ripgrep starts. */
const FIRST_FILES = 32;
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
    const isFull = files + run.names.length > limit || length > MAX_BATCH_LENGTH;
    if (isFull) {
      yield batch;
      batch = [];
      [files, length, limit] = [0, 0, Math.min(limit * GROWTH, MAX_BATCH_FILES)];
    }
    batch.push(run);
    files += run.names.length;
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
  const folders = [...new Set(batch.map(({ folder }) => folder))].filter((folder) => !verdicts.has(folder));
  const program = folders.length > 0 && (await installRipgrep(cache));
  if (!program) return;
  const { loosePattern } = await import("./loose-pattern.ts");
  const started = Date.now();
  const without = await filesWithout({ program, names, patterns: patterns().map(loosePattern) }, folders);
  const untouched = untouchedSince(started, root, folders);
  for (const folder of folders) if (untouched.has(folder)) verdicts.set(folder, without);
}

function narrowed(run: Run, verdicts: Verdicts): Run {
  const without = verdicts.get(run.folder);
  // Two names that are not UTF-8 may read the same.
  const mayMatch = (name: string): boolean =>
    !without?.has(`${run.folder}/${name}`) || name.includes("\ufffd");
  return { ...run, names: run.names.filter(mayMatch) };
}

/** The paths that the runs hold, in order, but for some in which no pattern matches. */
export async function* sift(runs: Iterable<Run>, sieve: Sieve): AsyncGenerator<string> {
  const batches = batchesOf(runs);
  yield* pathsOf(batches.next().value ?? []);
  const verdicts: Verdicts = new Map();
  let previous: Run[] = [];
  let reading: Promise<void> | undefined;
  for (const batch of batches) {
    await reading;
    yield* pathsOf(previous.map((run) => narrowed(run, verdicts)));
    previous = batch;
    reading = addVerdicts(verdicts, batch, sieve);
    // Lets ripgrep start before the walk goes on.
    await new Promise(setImmediate);
  }
  await reading;
  yield* pathsOf(previous.map((run) => narrowed(run, verdicts)));
}

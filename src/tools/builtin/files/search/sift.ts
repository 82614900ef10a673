// Spares grep the files that hold no match. Ripgrep reads one batch of folders while grep goes through the last.
import type { Progress } from "./grep.ts";
import { loosePattern } from "./loose-pattern.ts";
import { filesWithout, installRipgrep, untouchedSince, type Verdicts } from "./ripgrep.ts";
import { batchesOf, type Run } from "./walk.ts";

/** So few files are read sooner than ripgrep starts. */
const FEW_FILES = 200;
const FIRST_BATCH_FILES = 800;
/** While matches come this often, the search will soon have enough, and ripgrep would only run ahead of it. */
const FILES_PER_MATCH = 10;

export interface Sifting extends Progress {
  root: string;
  /** Where ripgrep is kept. */
  cache: string;
  /** A glob that the names of the files fit. */
  names: string;
}

async function verdictsOn(folders: string[], sifting: Sifting, signal: AbortSignal): Promise<Verdicts> {
  const { root, cache, names } = sifting;
  const program = folders.length > 0 && (await installRipgrep(cache));
  if (!program) return new Map();
  const started = Date.now();
  const patterns = [...new Set(sifting.patterns().map(loosePattern))];
  const verdicts = await filesWithout({ program, patterns, names, root, signal }, folders);
  const untouched = untouchedSince(started, root, folders);
  return new Map(verdicts.entries().filter(([folder]) => untouched.has(folder)));
}

/** The runs, in order, without some files in which no pattern matches. */
export async function* withRipgrep(runs: Iterable<Run>, sifting: Sifting): AsyncGenerator<Run> {
  const enough = new AbortController();
  /** A folder may have runs in several batches, and is read with the first. */
  const readings = new Map<string, Promise<Verdicts>>();
  function read(batch: Run[]): void {
    const unread = batch.filter((run) => !readings.has(run.folder) && !run.isSparse);
    if (unread.reduce((count, run) => count + run.files.length, 0) <= FEW_FILES) return;
    const folders = [...new Set(unread.map(({ folder }) => folder))];
    const reading = verdictsOn(folders, sifting, enough.signal);
    for (const folder of folders) readings.set(folder, reading);
  }
  async function* narrowed(batch: Run[]): AsyncGenerator<Run> {
    for (const run of batch) {
      const without = (await readings.get(run.folder))?.get(run.folder);
      const files = run.files.filter(({ name }) => !without?.has(name));
      if (files.length > 0) yield { ...run, files };
    }
  }
  try {
    let previous: Run[] = [];
    for (const batch of batchesOf(runs, FIRST_BATCH_FILES)) {
      read(batch);
      yield* narrowed(previous);
      previous = batch;
    }
    yield* narrowed(previous);
  } finally {
    enough.abort();
  }
}

/** The same, for files that are likely to match. */
export async function* withRipgrepIfRare(runs: Iterable<Run>, sifting: Sifting): AsyncGenerator<Run> {
  const rest = Iterator.from(runs);
  let read = 0;
  for (const run of rest) {
    read += run.files.length;
    if (read > FEW_FILES + FILES_PER_MATCH * sifting.matches())
      return yield* withRipgrep(Iterator.concat([run], rest), sifting);
    yield run;
  }
}

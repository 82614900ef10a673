// Spares grep the files that lack the text which its pattern needs. A batch is examined while the walk finds the next.
import type { Entry } from "../listings.ts";
import { batchesOf, pathIn, type Run } from "../walk.ts";
import { Verdict } from "./examine.ts";
import type { Literals } from "./literals.ts";
import type { Batch } from "./threads.ts";

// Imported like this it is a file of its own in the executable, which a thread can start from.
export const threads = new (await import("./threads.ts")).Threads();

const FIRST_BATCH_FILES = 64;
/** A smaller file is read sooner than the ignore rules are applied to it. */
const SMALL_BYTES = 256 * 1024;
/** With less than this share of its files left, a run is sparse. */
const SPARSE_SHARE = 0.25;

function started(runs: Run[], literals: Literals, maxBytes: number): Batch {
  const starts = [0];
  for (const { files } of runs) starts.push((starts.at(-1) ?? 0) + files.length);
  const records = new Int32Array(starts.at(-1) ?? 0);
  let index = 0;
  for (const { files } of runs) {
    for (const entry of files) {
      entry.record ??= threads.records.add(entry.name);
      records[index++] = entry.record;
    }
  }
  const shared = new SharedArrayBuffer(8 + records.length);
  const batch: Batch = {
    literals,
    maxBytes,
    folders: runs.map(({ folder }) => folder),
    starts,
    records,
    counts: new Int32Array(shared, 0, 2),
    verdicts: new Uint8Array(shared, 8),
  };
  threads.begin(batch);
  return batch;
}

function filesWith(verdict: number, run: Run, position: number, { starts, verdicts }: Batch): Entry[] {
  const start = starts[position] ?? 0;
  return run.files.filter((_, index) => verdicts[start + index] === verdict);
}

/** The large files of a finished batch that are searched at all, and may match. */
function largeCandidates(runs: Run[], batch: Batch): Set<Entry> {
  if (!batch.verdicts.includes(Verdict.tooLarge)) return new Set();
  const singles = runs.flatMap((run, position) =>
    filesWith(Verdict.tooLarge, run, position, batch)
      .filter(({ name }) => !run.isLeftOut(name, pathIn(run.folder, name)))
      .map((entry) => ({ ...run, files: [entry] })),
  );
  const second = started(singles, batch.literals, Number.POSITIVE_INFINITY);
  threads.finish(second);
  return new Set(singles.flatMap((run, position) => filesWith(Verdict.mayMatch, run, position, second)));
}

function narrowed(runs: Run[], batch: Batch): Run[] {
  threads.finish(batch);
  const large = largeCandidates(runs, batch);
  const left: Run[] = [];
  let index = 0;
  for (const run of runs) {
    const files: Entry[] = [];
    for (const entry of run.files) {
      const verdict = batch.verdicts[index++];
      if (verdict === Verdict.mayMatch || (verdict === Verdict.tooLarge && large.has(entry)))
        files.push(entry);
    }
    if (files.length > 0)
      left.push({ ...run, files, isSparse: files.length < run.files.length * SPARSE_SHARE });
  }
  return left;
}

/** The runs, in order, without the files that hold none of these literals. */
export function* sieve(runs: Iterable<Run>, literals: Literals): Generator<Run> {
  let current: { runs: Run[]; batch: Batch } | undefined;
  try {
    for (const next of batchesOf(runs, FIRST_BATCH_FILES)) {
      const left = current ? narrowed(current.runs, current.batch) : [];
      current = { runs: next, batch: started(next, literals, SMALL_BYTES) };
      yield* left;
    }
    if (current) yield* narrowed(current.runs, current.batch);
  } finally {
    if (current) threads.drop(current.batch);
  }
}

// Spares grep the files whose sketch shows that they hold no match, and makes the sketches.
import { availableParallelism } from "node:os";
import { nextTask, within } from "../../../../system/waiting.ts";
import { isBinary, peek } from "../lines.ts";
import { type Entry, hasRoom, keepSketch } from "./listings.ts";
import type { Literals } from "./literals.ts";
import { leave, WINDOW_BYTES, windowsOf, withFile } from "./reading.ts";
import { bitsOf, EMPTY, FULL, mayHold, type Sketch, sketchOf } from "./sketch.ts";
import { changedIn, isContentSettled } from "./stamps.ts";
import { pathIn, type Run } from "./walk.ts";

/** How long a search may have to wait for the sketching to pause. */
const SLICE_MS = 1;
/** It does not pause within a file. */
const MAX_FILE_BYTES = 32 * 1024 * 1024;
const MAX_WAIT_MS = 5000;
/** With less than this share of its files left, a run is sparse. */
const SPARSE_SHARE = 0.25;

function readSketch(fd: number, size: number): Sketch {
  if (size > MAX_FILE_BYTES) return FULL;
  return isBinary(peek(fd)) ? EMPTY : sketchOf(windowsOf(fd, size), size);
}

function sketchFile(entry: Entry, { folder, isLeftOut }: Run): void {
  withFile(folder, entry.name, (fd, stats) => {
    // Ignore rules take longer than a small file does.
    if (stats.size > WINDOW_BYTES && isLeftOut(entry.name, pathIn(folder, entry.name))) return;
    if (isContentSettled(fd, stats)) keepSketch(entry, readSketch(fd, stats.size), stats);
  });
}

/** The runs in which searches have met files without a sketch, by the first of their files. */
const backlog = new Map<Entry | undefined, Run>();

let sketching: Promise<void> | undefined;

/** It works only while the process would otherwise wait: for ripgrep, or for the next search. */
export function sketchBacklog(): Promise<void> {
  sketching ??= workOff().finally(() => (sketching = undefined));
  return sketching;
}

/** With no core to spare, ripgrep would hold up the sketching that is under way, and read the same files. */
export async function letSketchingFinish(): Promise<void> {
  if (sketching && availableParallelism() <= 2) await within(MAX_WAIT_MS, sketching);
}

async function workOff(): Promise<void> {
  let pausedAt = 0;
  // From the end, so that it meets a search that is under way and does not follow it.
  for (const [key, run] of [...backlog].reverse()) {
    for (const entry of run.files.filter(({ sketch }) => sketch === undefined && hasRoom())) {
      if (performance.now() - pausedAt > SLICE_MS) {
        await nextTask();
        pausedAt = performance.now();
      }
      try {
        sketchFile(entry, run);
      } catch {
        // A search will read it, and report what is wrong.
      }
    }
    backlog.delete(key);
  }
  leave();
}

/** The runs, without the files that are known to hold none of these literals. */
export function* narrowBySketch(runs: Iterable<Run>, literals: Literals = [[]]): Generator<Run> {
  const choices = literals.map((texts) => texts.flatMap(bitsOf));
  const mayMatch = ({ sketch }: Entry): boolean =>
    sketch === undefined || choices.some((bits) => mayHold(sketch, bits));
  for (const run of runs) {
    const ruledOut = run.files.filter((entry) => !mayMatch(entry));
    for (const entry of changedIn(run.folder, ruledOut)) entry.sketch = undefined;
    const files = run.files.filter(mayMatch);
    if (files.some(({ sketch }) => sketch === undefined)) backlog.set(run.files[0], run);
    if (files.length > 0) yield { ...run, files, isSparse: files.length < run.files.length * SPARSE_SHARE };
  }
}

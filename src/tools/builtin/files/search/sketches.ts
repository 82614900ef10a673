// Spares grep the files whose sketch shows that they hold no match, and makes the sketches.
import { nextTask, shared } from "../../../../system/waiting.ts";
import { isBinary, PEEK_BYTES } from "../lines.ts";
import { type Entry, hasRoom, keepSketch } from "./listings.ts";
import type { Literals } from "./literals.ts";
import { leaveFor, mayHaveLongLine, WINDOW_BYTES, windowsOf, withFile } from "./reading.ts";
import { bitsOf, EMPTY, FULL, mayHold, type Sketch, sketchOf } from "./sketch.ts";
import { isContentSettled, isUnchanged } from "./stamps.ts";
import { pathIn, type Run } from "./walk.ts";

/** How long a search may have to wait for the sketching to pause. */
const SLICE_MS = 1;
/** It does not pause within a file. */
const MAX_FILE_BYTES = 32 * 1024 * 1024;

function readSketch(fd: number, size: number): Sketch {
  if (size > MAX_FILE_BYTES) return FULL;
  let verdict: Sketch | undefined;
  function* windows(): Generator<Buffer> {
    let isFirst = true;
    for (const window of windowsOf(fd)) {
      if (isFirst && isBinary(window.subarray(0, PEEK_BYTES))) verdict = EMPTY;
      else if (mayHaveLongLine(window)) verdict = FULL;
      if (verdict) return;
      isFirst = false;
      yield window;
    }
  }
  const sketch = sketchOf(windows(), size);
  return verdict ?? sketch;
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

/** Works only while the process would otherwise wait: for ripgrep, or for the next search. */
export const sketchBacklog = shared(async () => {
  let pausedAt = 0;
  for (const [key, run] of backlog) {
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
  leaveFor("/");
});

/** The runs, without the files that are known to hold none of these literals. */
export function* narrowBySketch(runs: Iterable<Run>, literals: Literals = [[]]): Generator<Run> {
  const choices = literals.map((texts) => texts.flatMap(bitsOf));
  const mayMatch = ({ sketch }: Entry): boolean =>
    sketch === undefined || choices.some((bits) => mayHold(sketch, bits));
  for (const run of runs) {
    // Through a link, the names would lead to other inodes, and so would only seem to have changed.
    const isThere = run.files.some((entry) => !mayMatch(entry)) && leaveFor(run.folder);
    const files = run.files.filter((entry) => {
      if (mayMatch(entry)) return true;
      if (isThere && isUnchanged(entry, entry.name)) return false;
      entry.sketch = undefined;
      return true;
    });
    if (files.some(({ sketch }) => sketch === undefined)) backlog.set(run.files[0], run);
    if (files.length > 0) yield { ...run, files };
  }
}

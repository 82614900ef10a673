// Shares a batch of files among threads. Each takes the next run that is free, so none waits for a slower one.
import { availableParallelism } from "node:os";
import { Examiner } from "./examine.ts";
import type { Literals } from "./literals.ts";
import { Records } from "./records.ts";

/** Beside the search's own. Each takes memory, and more would mostly wait for the walk. */
const MAX_THREADS = 3;
/** Fewer files are examined sooner than a thread starts. */
const MIN_FILES_FOR_THREADS = 1000;

/** In a batch's `counts`: the runs that have been taken, and those that are done. */
const TAKEN = 0;
const DONE = 1;

export interface Batch {
  literals: Literals;
  /** A larger file is not read. */
  maxBytes: number;
  /** Of each run. */
  folders: string[];
  /** Where each run starts in `records`, and where the last ends. */
  starts: number[];
  records: Int32Array;
  /** Shared, one for each record. */
  verdicts: Uint8Array;
  /** Shared. */
  counts: Int32Array;
}

function workOn(batch: Batch, known: Records): void {
  const { literals, maxBytes, folders, starts, records, verdicts, counts } = batch;
  const examiner = new Examiner(known, literals, maxBytes);
  for (let run = Atomics.add(counts, TAKEN, 1); run < folders.length; run = Atomics.add(counts, TAKEN, 1)) {
    examiner.examine(folders[run] ?? "", records, verdicts, starts[run] ?? 0, starts[run + 1] ?? 0);
    Atomics.add(counts, DONE, 1);
  }
  Atomics.notify(counts, DONE);
}

function waitFor({ counts }: Batch, runs: number): void {
  for (let done = Atomics.load(counts, DONE); done < runs; done = Atomics.load(counts, DONE))
    Atomics.wait(counts, DONE, done);
}

/** One batch at a time: each is begun, and then finished or dropped. */
export class Threads {
  readonly records = new Records();
  #others?: Worker[];

  /** Sets the other threads to work. */
  begin(batch: Batch): void {
    if (batch.records.length >= MIN_FILES_FOR_THREADS) {
      const length = Math.min(availableParallelism() - 1, MAX_THREADS);
      this.#others ??= Array.from({ length }, () => this.#start());
    }
    for (const thread of this.#others ?? []) thread.postMessage(batch);
  }

  finish(batch: Batch): void {
    workOn(batch, this.records);
    waitFor(batch, batch.folders.length);
  }

  drop(batch: Batch): void {
    const { length } = batch.folders;
    waitFor(batch, Math.min(Atomics.exchange(batch.counts, TAKEN, length), length));
  }

  #start(): Worker {
    const thread = new Worker(import.meta.url, { ref: false, smol: true });
    thread.postMessage(this.records.memory);
    return thread;
  }
}

if (!Bun.isMainThread) {
  let known: Records | undefined;
  addEventListener("message", ({ data }) => {
    if (known) workOn(data, known);
    else known = new Records(data);
  });
}

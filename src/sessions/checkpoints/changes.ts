// From what a mirror saw differ to what a checkpoint records.
import { readBlobs } from "../../sandbox/git/blobs.ts";
import { withLineEndings } from "./conversions.ts";
import { type Found, foundFile, look } from "./disk.ts";
import { type Difference, type Entry, isFolder } from "./entry.ts";
import { MAX_COPIED_BYTES } from "./mirror.ts";
import type { Spool } from "./spool.ts";

const BATCH_FILES = 1000;
const BATCH_BYTES = 16 * 1024 * 1024;
/** The clock that stamps files lags behind the exact one. */
const CLOCK_LAG_MS = 20;

/** A path before and after a call. */
export interface Comparison {
  path: string;
  before: Found;
  after: Found;
}

interface Sources {
  spool: Spool;
  cache: string;
}

/** As git's index has it. */
const identityOf = ({ inode }: Entry): number => inode % 2 ** 32;
const isCovered = (entry?: Entry): entry is Entry =>
  !entry?.skip && (entry?.state ?? entry?.copy) !== undefined;
const isSecret = (entry?: Entry): entry is Entry => entry?.skip === "secret" || entry?.skip === "hidden";

/**
 * Tells what has been moved here from a place that is not covered, as by `mv .env old`. It is older than the call,
 * and none of the files that can be put back. Deleting it would delete the only copy. If it has replaced a file, that
 * file must not be lost either, so both are kept, unless the newcomer is a secret.
 */
function strangers(differences: Difference[], startedAt: number): (difference: Difference) => boolean {
  const known = new Set(differences.flatMap(({ before }) => (isCovered(before) ? identityOf(before) : [])));
  const secrets = new Set(differences.flatMap(({ before }) => (isSecret(before) ? identityOf(before) : [])));
  return ({ before, after }) =>
    after !== undefined &&
    (!isCovered(before) || isFolder(before) !== isFolder(after) || secrets.has(identityOf(after))) &&
    after.birthtimeMs > 0 &&
    after.birthtimeMs < startedAt - CLOCK_LAG_MS &&
    !known.has(identityOf(after));
}

function* batches(differences: Difference[]): Generator<Difference[]> {
  let batch: Difference[] = [];
  let bytes = 0;
  for (const difference of differences) {
    batch.push(difference);
    bytes += isCovered(difference.before) ? difference.before.size : 0;
    if (batch.length < BATCH_FILES && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  yield batch;
}

async function copiesOf(
  entries: Entry[],
  { spool, cache }: Sources,
): Promise<Map<Entry, Buffer | undefined>> {
  const copies = new Map<Entry, Buffer | undefined>();
  const files = entries.filter((entry): entry is Entry & { copy: number } => entry.copy !== undefined);
  for (const [index, group] of Map.groupBy(files, (entry) => entry.index)) {
    if (!index) {
      for (const entry of group) copies.set(entry, spool.read(entry.copy, entry.size));
      continue;
    }
    const ids = group.map(({ copy }) => index.blobOf(copy));
    const blobs = await readBlobs(index.repository, ids, cache);
    for (const entry of group) {
      const blob = blobs.get(index.blobOf(entry.copy));
      copies.set(entry, blob && withLineEndings(blob, entry.size));
    }
  }
  return copies;
}

function asItWas(entry: Entry | undefined, copy: Buffer | undefined): Found {
  if (!entry) return {};
  if (entry.skip || entry.state) return entry;
  return copy ? foundFile(entry.mode, copy) : { skip: "uncopied" };
}

/** Holds only a part of the files' content in memory at a time. */
export async function* compare(
  differences: Difference[],
  startedAt: number,
  sources: Sources,
): AsyncGenerator<Comparison> {
  const isStranger = strangers(differences, startedAt);
  let bytes = 0;
  for (const batch of batches(differences)) {
    const entries = bytes > MAX_COPIED_BYTES ? [] : batch.flatMap(({ before }) => before ?? []);
    const copies = await copiesOf(entries, sources);
    for (const difference of batch) {
      const { path, before, after } = difference;
      const was = asItWas(before, before && copies.get(before));
      const skip = was.skip ?? after?.skip ?? (isStranger(difference) ? "moved" : undefined);
      bytes += was.content?.length ?? 0;
      yield { path, before: was, after: skip ? { skip } : look(path) };
    }
  }
}

// The folders that searches have listed, with what has been learned of their files.
import { readdirSync, type Stats, statSync } from "node:fs";
import { inFolder } from "../../../../sandbox/paths.ts";
import { FULL, type Sketch } from "./sketch.ts";
import { hasReliableStamps, isSettled, isUnchanged, type Stamp } from "./stamps.ts";

/** The process remembers no more than this, which is about half a million files' worth. */
const MAX_BYTES = 128 * 1024 * 1024;
const ENTRY_BYTES = 120;

/** Its stamp is that of the sketch. */
export interface Entry extends Stamp {
  name: string;
  isFolder: boolean;
  sketch: Sketch | undefined;
}

const listings = new Map<string, Stamp & { entries: Entry[] }>();

let usedBytes = 0;

export const hasRoom = (): boolean => usedBytes < MAX_BYTES;

export function keepSketch(entry: Entry, sketch: Sketch, stats: Stats): void {
  entry.sketch = sketch;
  entry.inode = stats.ino;
  entry.changed = stats.ctimeMs;
  usedBytes += sketch.length;
}

/** What is known of the `earlier` entries is kept, since it has stamps of its own. */
function readEntries(held: string, canSketch: boolean, earlier: Entry[] = []): Entry[] {
  const known = new Map(earlier.map((entry) => [entry.name, entry]));
  return readdirSync(held, { withFileTypes: true })
    .map((found): Entry => {
      const { name } = found;
      const isFolder = found.isDirectory();
      const entry = known.get(name);
      if (entry?.isFolder === isFolder) return entry;
      return { name, isFolder, inode: 0, changed: 0, sketch: canSketch && found.isFile() ? undefined : FULL };
    })
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A folder's entries, in order. */
export function list(folder: string): Entry[] {
  const known = listings.get(folder);
  if (known && isUnchanged(known, folder)) return known.entries;
  try {
    return inFolder(folder, (held) => {
      const stats = statSync(held);
      const changed = isSettled(held, stats) ? stats.ctimeMs : Number.NaN;
      const entries = readEntries(held, hasReliableStamps(held, stats), known?.entries);
      if (!known && !hasRoom()) return entries;
      listings.set(folder, { inode: stats.ino, changed, entries });
      usedBytes += (entries.length - (known?.entries.length ?? 0)) * ENTRY_BYTES;
      return entries;
    });
  } catch {
    // It is unreadable or has just gone, and the rest can still be searched.
    listings.delete(folder);
    return [];
  }
}

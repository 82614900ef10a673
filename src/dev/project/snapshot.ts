// The copy of a bundle's files that an epoch runs from.
import { linkSync, mkdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { type BundleFile, copyFiles } from "../../bundle/read/contents.ts";

/** By path in the bundle. */
export type Listing = Map<string, BundleFile>;

export interface Snapshot {
  folder: string;
  files: Listing;
}

function isSame(a: BundleFile, b: BundleFile | undefined): boolean {
  return (
    a.source === b?.source && a.size === b.size && a.mtimeMs === b.mtimeMs && a.executable === b.executable
  );
}

/** The paths that were added, changed or removed. */
export function changedPaths(before: Listing, after: Listing): string[] {
  const changed = after
    .values()
    .flatMap((entry) => (isSame(entry, before.get(entry.file)) ? [] : [entry.file]));
  return [...changed, ...before.keys().filter((file) => !after.has(file))];
}

function isAsListed({ source, size, mtimeMs }: BundleFile): boolean {
  const stats = statSync(source, { throwIfNoEntry: false });
  return stats?.size === size && stats.mtimeMs === mtimeMs;
}

/** Snapshots never change, so one can share a file with another. False where the file system has no links. */
function share(file: string, from: string, to: string): boolean {
  try {
    linkSync(join(from, file), join(to, file));
    return true;
  } catch {
    return false;
  }
}

/** False, with nothing written, if a file has changed since it was listed: the copy would not be what was checked. */
export function writeSnapshot({ folder, files }: Snapshot, previous?: Snapshot): boolean {
  const folders = new Set([".", ...files.keys().map((file) => dirname(file))]);
  let copied: BundleFile[] = [];
  let isWhole = false;
  try {
    for (const path of folders) mkdirSync(join(folder, path), { recursive: true });
    copied = [...files.values()].filter((entry) => {
      const isUnchanged = previous && isSame(entry, previous.files.get(entry.file));
      return !(isUnchanged && share(entry.file, previous.folder, folder));
    });
    copyFiles(copied, folder);
    isWhole = copied.every(isAsListed);
  } catch (error) {
    if (copied.every(isAsListed)) throw error;
  } finally {
    if (!isWhole) rmSync(folder, { recursive: true, force: true });
  }
  return isWhole;
}

// The folders that searches have listed.
import { readdirSync, statSync } from "node:fs";
import { DEV_STATE } from "../../../../bundle/files.ts";
import { inFolder } from "../../../../sandbox/paths.ts";
import { cString, isSettled, isUnchanged } from "./stamps.ts";

/** The process remembers no more than this. */
const MAX_ENTRIES = 500_000;

const SKIPPED = new Set([".git", "node_modules", DEV_STATE]);

export interface Entry {
  name: string;
  isFolder: boolean;
  /** Where the sieve keeps what it knows of the file, or 0 if it is not to look at it. */
  record: number | undefined;
}

export interface Listing {
  /** In order. */
  entries: Entry[];
  hasIgnoreFile: boolean;
  inode: number;
  changed: number;
}

const listings = new Map<string, Listing>();

let remembered = 0;

/** The `earlier` entries are kept, since their records have stamps of their own. */
function readEntries(held: string, earlier: Entry[] = []): Entry[] {
  const known = new Map(earlier.map((entry) => [entry.name, entry]));
  return readdirSync(held, { withFileTypes: true })
    .filter(({ name }) => !SKIPPED.has(name))
    .map((found): Entry => {
      const { name } = found;
      const isFolder = found.isDirectory();
      const entry = known.get(name);
      return entry?.isFolder === isFolder
        ? entry
        : { name, isFolder, record: found.isFile() ? undefined : 0 };
    })
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function readListing(held: string, earlier?: Listing): Listing {
  const stats = statSync(held);
  const changed = isSettled(held, stats) ? stats.ctimeMs : Number.NaN;
  const entries = readEntries(held, earlier?.entries);
  const hasIgnoreFile = entries.some(({ name }) => name.length === 10 && name.toLowerCase() === ".gitignore");
  return { entries, hasIgnoreFile, inode: stats.ino, changed };
}

/** Undefined if the folder is unreadable or has just gone. */
export function list(folder: string): Listing | undefined {
  const known = listings.get(folder);
  if (known && isUnchanged(known.inode, known.changed, cString(folder))) return known;
  try {
    const listing = inFolder(folder, (held) => readListing(held, known));
    if (known || remembered < MAX_ENTRIES) {
      listings.set(folder, listing);
      remembered += listing.entries.length - (known?.entries.length ?? 0);
    } else for (const entry of listing.entries) entry.record = 0;
    return listing;
  } catch {
    listings.delete(folder);
    return undefined;
  }
}

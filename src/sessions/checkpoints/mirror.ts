// What a project's files held when it last looked, so that it can tell afterwards what a command has replaced. Git's
// objects are the copy of a file that is untouched since git read it. Only the others are read.
import { readdirSync, type Stats } from "node:fs";
import { join, sep } from "node:path";
import { inFolder, inspect, readSmallFile, SETTLE_MS } from "../../sandbox/paths.ts";
import { openWatcher } from "../../sandbox/tree/inotify.ts";
import { type Listed, Tree } from "../../sandbox/tree/tree.ts";
import { lookAtLink, MAX_FILE_BYTES, modeOf } from "./disk.ts";
import {
  type Difference,
  type Entry,
  isCurrent,
  isFolder,
  isSpooled,
  isUntouched,
  type Packed,
  pack,
  unpack,
} from "./entry.ts";
import { RULE_FILES, type Scope } from "./scope.ts";
import { Spool } from "./spool.ts";

const MAX_ENTRIES = 300_000;
const MAX_COPIES = 20_000;
export const MAX_COPIED_BYTES = 256 * 1024 * 1024;

interface Folder {
  scope: Scope;
  entries: Map<string, Packed>;
}

export class Mirror {
  readonly spool: Spool;
  readonly #tree = new Tree((folder) => this.#list(folder), openWatcher());
  readonly #folders = new Map<string, Folder>();
  /** Undefined during the first look. */
  #differences?: Difference[];
  #entries = 0;
  #copies = 0;
  #copiedBytes = 0;
  #hasNewRules = false;

  constructor(
    private readonly root: string,
    scope: Scope,
    cache: string,
  ) {
    this.spool = new Spool(cache);
    this.#folders.set(root, { scope, entries: new Map() });
  }

  /** Whether a new one would do better: what is covered has changed, or most of the spool is of no more use. */
  get isWorn(): boolean {
    return this.#hasNewRules || this.spool.length > 2 * MAX_COPIED_BYTES;
  }

  /** Gives what differs from the last look. One at a time. */
  async refresh(): Promise<Difference[]> {
    await this.#tree.update([this.root]);
    const differences = this.#differences ?? [];
    this.#differences = [];
    return differences;
  }

  close(): Promise<void> {
    this.spool.close();
    return this.#tree.close();
  }

  #list(path: string): Listed {
    const folder = this.#folders.get(path);
    if (folder) this.#compare(path, folder);
    const folders: string[] = [];
    for (const [name, entry] of folder?.entries ?? []) {
      if (isFolder(entry) && !entry.skip) folders.push(join(path, name));
    }
    return { folders, isNotable: false, readsFiles: true };
  }

  #compare(path: string, folder: Folder): void {
    const found = statsIn(path);
    // What cannot be seen is not known to be gone.
    if (!found) return;
    const { index } = folder.scope;
    for (const name of folder.entries.keys()) if (!found.has(name)) this.#set(folder, name);
    for (const [name, stats] of found) {
      const known = unpack(folder.entries.get(name), index);
      if (known && isCurrent(known, stats)) continue;
      this.#set(folder, name, this.#read(folder.scope, name, stats, known));
    }
  }

  #read(scope: Scope, name: string, stats: Stats, known?: Entry): Entry {
    const { ino: inode, ctimeMs, birthtimeMs, size } = stats;
    const entry: Entry = { inode, ctimeMs, birthtimeMs, size, mode: modeOf(stats) };
    entry.skip = scope.skipOf(name, stats.isDirectory());
    if (stats.isDirectory()) {
      entry.state = { kind: "folder", mode: entry.mode };
      // What it holds has been looked at either always or never.
      if (isFolder(known)) entry.skip = known.skip;
      else if (this.#entries > MAX_ENTRIES) entry.skip ??= "uncopied";
    } else if (entry.skip) return entry;
    else if (stats.isSymbolicLink()) Object.assign(entry, lookAtLink(scope.prefix + name));
    else if (!stats.isFile()) entry.skip = "special";
    else if (size > MAX_FILE_BYTES) entry.skip = "large";
    else {
      entry.copy = scope.entryOf(name, stats);
      if (entry.copy === undefined) this.#copy(scope.prefix + name, entry, known);
      else entry.index = scope.index;
    }
    return entry;
  }

  /** Past the limits, the entry is left without a copy. */
  #copy(path: string, entry: Entry, known?: Entry): void {
    const isFull = this.#copies >= MAX_COPIES || this.#copiedBytes + entry.size > MAX_COPIED_BYTES;
    const content = isFull && !isSpooled(known) ? undefined : readSmallFile(path, MAX_FILE_BYTES);
    if (!content) return;
    entry.size = content.length;
    entry.isRecent = Date.now() - entry.ctimeMs < SETTLE_MS;
    const isSame = isSpooled(known) && this.spool.read(known.copy, known.size)?.equals(content);
    entry.copy = isSame ? known.copy : this.spool.add(content);
  }

  /** Without `after`, the entry is gone. */
  #set({ scope, entries }: Folder, name: string, after?: Entry): void {
    const path = scope.prefix + name;
    const before = unpack(entries.get(name), scope.index);
    if (after) entries.set(name, pack(after));
    else entries.delete(name);
    this.#count(before, -1);
    this.#count(after, 1);

    const inner = before && !isFolder(after) && this.#folders.get(path);
    if (inner) {
      for (const child of inner.entries.keys()) this.#set(inner, child);
      this.#folders.delete(path);
    } else if (isFolder(after) && !after.skip && !isFolder(before)) {
      this.#folders.set(path, { scope: scope.enter(name), entries: new Map() });
    }

    if (!this.#differences || (before?.isRecent && after && isUntouched(before, after))) return;
    this.#differences.push({ path, before, after });
    this.#hasNewRules ||= RULE_FILES.has(name);
  }

  #count(entry: Entry | undefined, sign: number): void {
    if (entry) this.#entries += sign;
    if (!isSpooled(entry)) return;
    this.#copies += sign;
    this.#copiedBytes += sign * entry.size;
  }
}

function statsIn(folder: string): Map<string, Stats> | undefined {
  try {
    // A folder that can be listed but not entered would seem empty.
    const names = inFolder(folder, (held) => readdirSync(`${held}${sep}.`));
    const prefix = join(folder, sep);
    const found = new Map<string, Stats>();
    for (const name of names) {
      const stats = inspect(prefix + name);
      if (stats) found.set(name, stats);
    }
    return found;
  } catch {
    return undefined;
  }
}

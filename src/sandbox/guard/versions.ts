// What protected files hold, to tell later whether they have changed and to put them back.
import { readdirSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { firstLink, inspect, readSmallFile, SETTLE_MS, stampOf } from "../paths.ts";

const MAX_FILE_BYTES = 8 * 1024 * 1024;
const MAX_BYTES = 64 * 1024 * 1024;
const MAX_FILES = 20_000;

export interface Version {
  /** `other` is what cannot be read, and so cannot be vouched for. */
  kind: "file" | "link" | "folder" | "other";
  /** For a link, its target. */
  content: Buffer;
  stats: Stats;
  isSettled: boolean;
}

/** By path. */
export type Versions = Map<string, Version>;

export interface Difference {
  path: string;
  before?: Version;
  after?: Version;
}

const NOTHING = Buffer.alloc(0);

/** A repository inside a protected folder is guarded as any other is. */
function entriesOf(folder: string): string[] | undefined {
  try {
    const names = readdirSync(folder);
    // A name that is not UTF-8 cannot be opened from here.
    if (names.some((name) => name.includes("\ufffd"))) return undefined;
    return names.filter((name) => name !== ".git").map((name) => join(folder, name));
  } catch {
    return undefined;
  }
}

/** Whether all of a file or folder can be kept in memory. */
export function canKeep(root: string, isSkipped: (path: string) => boolean): boolean {
  const pending = [root];
  let bytes = 0;
  for (const path of pending) {
    const stats = isSkipped(path) ? undefined : inspect(path);
    if (!stats) continue;
    const entries = stats.isDirectory() ? entriesOf(path) : [];
    bytes += stats.size;
    if (!entries || stats.size > MAX_FILE_BYTES || bytes > MAX_BYTES) return false;
    if (pending.length + entries.length > MAX_FILES) return false;
    pending.push(...entries);
  }
  return true;
}

function read(path: string, stats: Stats, room: number): Version {
  const isSettled = Date.now() - stats.ctimeMs > SETTLE_MS;
  let content: Buffer | undefined;
  try {
    content = stats.isSymbolicLink() ? readlinkSync(path, "buffer") : readSmallFile(path, room);
  } catch {
    // It has just been replaced, which the next look shows.
  }
  const kind = stats.isSymbolicLink() ? "link" : "file";
  return { kind: content ? kind : "other", content: content ?? NOTHING, stats, isSettled };
}

/** Of the folders, only the roots are listed. `known` remembers what was read, to spare reading it again. */
export function readVersions(
  roots: string[],
  isWanted: (path: string) => boolean,
  known: Versions,
): Versions {
  const versions: Versions = new Map();

  function visit(path: string, room: { bytes: number }, isRoot = false): void {
    const stats = versions.has(path) || !isWanted(path) ? undefined : inspect(path);
    if (!stats) return;
    const entries = stats.isDirectory() ? entriesOf(path) : undefined;
    if (entries) {
      if (isRoot) versions.set(path, { kind: "folder", content: NOTHING, stats, isSettled: false });
      for (const entry of entries) visit(entry, room);
      return;
    }
    const old = known.get(path);
    const isSame = old?.isSettled && stampOf(old.stats) === stampOf(stats);
    const version = isSame ? old : read(path, stats, Math.min(room.bytes, MAX_FILE_BYTES));
    room.bytes -= version.content.length;
    versions.set(path, version);
    known.set(path, version);
  }

  for (const root of [...new Set(roots)].sort()) {
    if (!versions.has(root) && isWanted(root) && inspect(root))
      visit(firstLink(root), { bytes: MAX_BYTES }, true);
  }
  return versions;
}

/** A second name for a file would let a later command write to it, however it is mounted. */
export function hasNewName({ before, after }: Difference): boolean {
  if (after?.kind !== "file" || after.stats.nlink === 1) return false;
  return after.stats.ino !== before?.stats.ino || after.stats.nlink > before.stats.nlink;
}

/** Git keeps no more of a file's mode than whether it is executable. */
const rightsOf = ({ stats }: Version): number => stats.mode & 0o500;

export function isSame(before: Version | undefined, after: Version | undefined): boolean {
  if (before === after) return true;
  if (!before || !after || before.kind !== after.kind || hasNewName({ path: "", before, after }))
    return false;
  if (after.kind === "other") return stampOf(before.stats) === stampOf(after.stats);
  return before.content.equals(after.content) && rightsOf(before) === rightsOf(after);
}

export function differences(before: Versions, after: Versions): Difference[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .sort()
    .map((path) => ({ path, before: before.get(path), after: after.get(path) }))
    .filter((difference) => !isSame(difference.before, difference.after));
}

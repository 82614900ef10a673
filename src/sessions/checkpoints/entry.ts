// What a mirror knows of one path.
import type { Stats } from "node:fs";
import type { GitIndex } from "../../sandbox/git/index-file.ts";
import type { FileState, Skip } from "../../wire/checkpoints.ts";
import { modeOf } from "./disk.ts";

const MODES = 0o10000;

export interface Entry {
  inode: number;
  ctimeMs: number;
  birthtimeMs: number;
  size: number;
  mode: number;
  /** Its content must be compared, since its time stamp cannot tell. */
  isRecent?: boolean;
  /** A file's copy is at this place in `index`, or else in the spool. */
  copy?: number;
  index?: GitIndex;
  /** Of a link or a folder. */
  state?: FileState;
  skip?: Skip;
}

/** A path whose entry is not the same. Its content may be. */
export interface Difference {
  path: string;
  before?: Entry;
  after?: Entry;
}

/** Most files are as git's index describes them. To save memory, a number holds their place in it and their mode. */
export type Packed = Entry | number;

export const pack = (entry: Entry): Packed =>
  entry.index && entry.copy !== undefined ? entry.copy * MODES + entry.mode : entry;

export function unpack(packed: Packed | undefined, index?: GitIndex): Entry | undefined {
  if (typeof packed !== "number") return packed;
  const copy = Math.floor(packed / MODES);
  return index && { ...index.fileOf(copy), ctimeMs: 0, birthtimeMs: 0, mode: packed % MODES, copy, index };
}

export const isFolder = (entry?: Packed): entry is Entry & { state: { kind: "folder" } } =>
  typeof entry === "object" && entry.state?.kind === "folder";

export const isSpooled = (entry?: Entry): entry is Entry & { copy: number } =>
  entry?.copy !== undefined && !entry.index;

/** A folder's time stamp moves with what it holds, which is compared by itself. */
export function isCurrent(entry: Entry, stats: Stats): boolean {
  if (entry.index && entry.copy !== undefined) return entry.index.isUnchanged(entry.copy, stats);
  if (entry.inode !== stats.ino || entry.mode !== modeOf(stats)) return false;
  if (entry.state?.kind === "folder") return stats.isDirectory();
  return entry.ctimeMs === stats.ctimeMs && entry.size === stats.size && !entry.isRecent;
}

/** For a recent file that has been read again. */
export const isUntouched = (before: Entry, after: Entry): boolean =>
  Bun.deepEquals(before, { ...after, isRecent: before.isRecent });

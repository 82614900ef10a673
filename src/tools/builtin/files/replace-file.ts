// Replaces a file in one step, and only if it still holds what the caller started from. As in git, the new
// content is written to a lock file beside it, so the lock holds between any processes that share the folder.
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fstatSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { inFolder, inspect, makeFolders } from "../../../sandbox/paths.ts";
import { explaining, readIfPresent } from "./files.ts";
import type { Place } from "./place.ts";
import { digestOf } from "./seen.ts";

/** A lock is held for one write, so one of this age was left by a process that was killed. */
const ABANDONED_MS = 10_000;

/** Undefined while another process has it. */
function takeLock(path: string, mode: number): number | undefined {
  const held = inspect(path);
  if (held && Math.abs(Date.now() - held.mtimeMs) > ABANDONED_MS) rmSync(path, { force: true });
  try {
    return openSync(path, "wx", mode);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return undefined;
    throw error;
  }
}

function writeDraft(fd: number, text: string, previous: Stats | undefined): void {
  writeFileSync(fd, text);
  if (previous && process.getuid?.() === 0) fchownSync(fd, previous.uid, previous.gid);
  if (previous) fchmodSync(fd, previous.mode);
}

export const isSame = (a?: Buffer, b?: Buffer): boolean => (a && b ? a.equals(b) : a === b);

/** False, with nothing changed, if the file is locked or no longer holds `before`. The mode is kept. */
export function replaceFile(place: Place, before: Buffer | undefined, text: string): boolean {
  function replaceIn(folder: string): boolean {
    const name = basename(place.real);
    const target = join(folder, name);
    const previous = inspect(target);
    if (previous) accessSync(target, constants.W_OK);
    // Some file systems take all these spellings for one name.
    const lock = join(folder, `.ab-${digestOf(name.normalize().toLowerCase())}.lock`);
    const fd = takeLock(lock, previous ? 0o600 : 0o666);
    if (fd === undefined) return false;
    // A process that stalls can lose its lock, and must then leave its successor's alone.
    const isOurs = (): boolean => inspect(lock)?.ino === fstatSync(fd).ino;
    try {
      writeDraft(fd, text, previous);
      if (!isSame(readIfPresent(place), before) || !isOurs()) return false;
      renameSync(lock, target);
      return true;
    } finally {
      if (isOurs()) rmSync(lock);
      closeSync(fd);
    }
  }
  return explaining(place, () => {
    makeFolders(dirname(place.real));
    return inFolder(dirname(place.real), replaceIn);
  });
}

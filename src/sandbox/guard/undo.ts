// Undoes changes to protected files without losing them, and redoes those that the user approves.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { shellWord } from "../../wire/text.ts";
import { inspect, makeFolders, stampOf } from "../paths.ts";
import { bringBack, changeEntry, takeOut } from "./held.ts";
import type { Difference, Version } from "./versions.ts";

export interface Undone {
  path: string;
  /** Where the new file or folder is kept. Absent if the change was a deletion. */
  held?: string;
  /** The differences at and below `path`. */
  differences: Difference[];
  /** The stamp of `path` after the change was undone. */
  stamp: string;
}

function restore(path: string, { kind, content, stats }: Version): void {
  makeFolders(dirname(path));
  changeEntry(path, (entry) => {
    if (kind === "link") symlinkSync(content, entry);
    else if (kind === "folder") mkdirSync(entry, { recursive: true });
    else if (kind === "file") writeFileSync(entry, content, { flag: "wx", mode: stats.mode & 0o777 });
  });
}

/** What stands at a path, or where one of the folders that lead to it should be. */
function obstacleAt(path: string): string | undefined {
  for (let each = dirname(path); each !== dirname(each); each = dirname(each)) {
    if (inspect(each)?.isDirectory() === false) return obstacleAt(each);
  }
  return inspect(path) && path;
}

/** Takes differences that are sorted by path. One that cannot be undone does not keep the rest from it. */
export function undo(differences: Difference[], folder: string, onError: (error: unknown) => void): Undone[] {
  const undone: Undone[] = [];
  for (const difference of differences) {
    try {
      const obstacle = obstacleAt(difference.path);
      const path = obstacle ?? difference.path;
      const outer = undone.find((each) => isWithin(each.path, path));
      const entry = outer ?? {
        path,
        held: obstacle && takeOut(obstacle, folder),
        differences: [],
        stamp: "",
      };
      if (!outer) undone.push(entry);
      entry.differences.push(difference);
      if (difference.before) restore(difference.path, difference.before);
    } catch (error) {
      onError(error);
    }
  }
  return undone.map((each) => ({ ...each, stamp: stampOf(inspect(each.path)) }));
}

export function redo({ path, held, stamp }: Undone, folder: string): void {
  // The user may have saved the file while the question was open.
  const stats = inspect(path);
  if (stats && (stats.isDirectory() || stampOf(stats) !== stamp)) takeOut(path, folder);
  makeFolders(dirname(path));
  changeEntry(path, (entry) => rmSync(entry, { force: true }));
  if (held) bringBack(held, path);
}

/** The line of shell that does what `redo` does. */
export function redoCommand({ path, held }: Undone): string {
  const removal = `rm -r ${shellWord(path)}`;
  const move = held && `mv -T ${shellWord(held)} ${shellWord(path)}`;
  return move && inspect(path)?.isDirectory() ? `${removal} && ${move}` : (move ?? removal);
}

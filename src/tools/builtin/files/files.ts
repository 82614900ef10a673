// Reading and replacing the regular file at a place.
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fstatSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { inFolder, inspect, makeFolders, openExactly } from "../../../sandbox/paths.ts";
import { newId } from "../../../system/ids.ts";
import { Failure } from "../../../wire/failure.ts";
import type { Place } from "./place.ts";

const MAX_TEXT_BYTES = 32 * 1024 * 1024;

/** The system's own messages name paths under /proc, which would only confuse. */
const CAUSES: Record<string, string> = {
  ENOENT: "does not exist",
  ENOTDIR: "has a file where a folder should be",
  EACCES: "may not be accessed: permission denied",
  ELOOP: "is a symlink that leads nowhere",
  ENOSPC: "cannot be written: the disk is full",
  EROFS: "is on a read-only file system",
  ENAMETOOLONG: "has too long a name",
};

function explaining<T>(place: Place, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    const problem = CAUSES[(cause as NodeJS.ErrnoException).code ?? ""];
    throw problem ? new Failure("FILE", `${place.shown} ${problem}.`, { cause }) : cause;
  }
}

function notAFile(place: Place, stats: Stats): Failure {
  const what = stats.isDirectory() ? "a folder; glob lists what is in it" : "not a regular file";
  return new Failure("FILE", `${place.shown} is ${what}.`);
}

/** The caller closes `fd`. */
export function openFile(place: Place): { fd: number; size: number } {
  const fd = explaining(place, () => openExactly(place.real));
  const stats = fstatSync(fd);
  if (stats.isFile()) return { fd, size: stats.size };
  closeSync(fd);
  throw notAFile(place, stats);
}

/** The whole file, byte-order mark included, such that writing it back changes no byte. */
export function readText(place: Place, maxBytes = MAX_TEXT_BYTES): string {
  const { fd, size } = openFile(place);
  try {
    if (size > maxBytes) throw new Failure("FILE", `${place.shown} is larger than ${maxBytes} bytes.`);
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(fd));
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new Failure("FILE", `${place.shown} is not UTF-8 text, so it was left as it is.`, {
      hint: "Convert it first, for example with iconv.",
    });
  } finally {
    closeSync(fd);
  }
}

function writeDraft(path: string, text: string, previous: Stats | undefined): void {
  const fd = openSync(path, "wx", previous ? 0o600 : 0o666);
  try {
    writeFileSync(fd, text);
    if (previous && process.getuid?.() === 0) fchownSync(fd, previous.uid, previous.gid);
    if (previous) fchmodSync(fd, previous.mode);
  } finally {
    closeSync(fd);
  }
}

/** In one step, so that a full disk or a crash leaves the old content. The mode is kept. */
export function replaceFile(place: Place, text: string): void {
  function replaceIn(folder: string): void {
    const target = join(folder, basename(place.real));
    const previous = inspect(target);
    if (previous && !previous.isFile()) throw notAFile(place, previous);
    if (previous) accessSync(target, constants.W_OK);
    const draft = join(folder, `.${newId("ab")}`);
    try {
      writeDraft(draft, text, previous);
      renameSync(draft, target);
    } finally {
      rmSync(draft, { force: true });
    }
  }
  explaining(place, () => {
    makeFolders(dirname(place.real));
    inFolder(dirname(place.real), replaceIn);
  });
}

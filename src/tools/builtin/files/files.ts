// Opening and reading the regular file at a place.
import { isUtf8 } from "node:buffer";
import { closeSync, fstatSync, readFileSync, type Stats } from "node:fs";
import { inspect, openExactly } from "../../../sandbox/paths.ts";
import { Failure, isFailure } from "../../../wire/failure.ts";
import { shellWord } from "../../../wire/text.ts";
import { converterFor } from "./documents.ts";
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

export function explaining<T>(place: Place, action: () => T): T {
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

/** Another writer may replace the file just as it is opened, which is no reason to fail. */
function openLatest(real: string, tries = 10): number {
  try {
    return openExactly(real);
  } catch (error) {
    if (tries === 1 || !isFailure(error, "PATH_CHANGED")) throw error;
    return openLatest(real, tries - 1);
  }
}

/** The caller closes `fd`. */
export function openFile(place: Place): { fd: number; size: number } {
  const fd = explaining(place, () => openLatest(place.real));
  const stats = fstatSync(fd);
  if (stats.isFile()) return { fd, size: stats.size };
  closeSync(fd);
  throw notAFile(place, stats);
}

/** Undefined if there is no file. */
export function readIfPresent(place: Place, maxBytes = MAX_TEXT_BYTES): Buffer | undefined {
  if (!inspect(place.real)) return undefined;
  const { fd, size } = openFile(place);
  try {
    if (size > maxBytes) throw new Failure("FILE", `${place.shown} is larger than ${maxBytes} bytes.`);
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

export function notText({ shown }: Pick<Place, "shown">): Failure {
  const word = shellWord(shown.replace(/^-/, "./-"));
  const converter = converterFor(shown, word);
  if (converter) {
    const hint = `Get its text with bash: ${converter.way}.`;
    return new Failure("FILE", `${shown} is ${converter.what}, not text.`, { hint });
  }
  return new Failure("FILE", `${shown} is not UTF-8 text: it is binary, or in another encoding.`, {
    hint: `Convert text with bash: iconv -f ENCODING -t UTF-8 ${word}, where ENCODING may be UTF-16, WINDOWS-1252 or GBK.`,
  });
}

/** With the byte-order mark, so that writing the text back changes no byte. */
export function decode(place: Place, bytes: Buffer): string {
  if (!isUtf8(bytes)) throw notText(place);
  return bytes.toString();
}

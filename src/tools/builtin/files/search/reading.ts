// How the search's process opens and reads files. It moves into each folder, so that the way there is checked
// once and not for each file.
import { closeSync, fstatSync, readSync, type Stats } from "node:fs";
import { inFolder, openEntry } from "../../../../sandbox/paths.ts";
import { type Literals, MAX_LITERAL_LENGTH } from "./literals.ts";

export const WINDOW_BYTES = 64 * 1024;

const words = new Int32Array(WINDOW_BYTES / 4);
const buffer = Buffer.from(words.buffer);

let currentFolder: string | undefined;

function enter(folder: string): boolean {
  if (folder === currentFolder) return true;
  currentFolder = undefined;
  try {
    inFolder(folder, (held) => process.chdir(held));
    currentFolder = folder;
    return true;
  } catch {
    return false;
  }
}

export function leave(): void {
  currentFolder = undefined;
  process.chdir("/");
}

export function tryToOpen(folder: string, name: string): number | undefined {
  try {
    return enter(folder) ? openEntry(name) : undefined;
  } catch {
    // A symlink, or a file that is unreadable or has just gone.
    return undefined;
  }
}

/** Undefined unless it is a regular file that can be opened. */
export function withFile<T>(
  folder: string,
  name: string,
  use: (fd: number, stats: Stats) => T,
): T | undefined {
  const fd = tryToOpen(folder, name);
  if (fd === undefined) return undefined;
  try {
    const stats = fstatSync(fd);
    return stats.isFile() ? use(fd, stats) : undefined;
  } finally {
    closeSync(fd);
  }
}

/** A file's bytes, in pieces that overlap so that every literal lies whole in one. Each is overwritten by the next. */
export function* windowsOf(fd: number, fileSize: number): Generator<Buffer> {
  for (let position = 0; ; ) {
    const size = readSync(fd, buffer, 0, WINDOW_BYTES, position);
    yield buffer.subarray(0, size);
    // Some file systems give less than was asked for before the end.
    if (size === 0 || position + size >= fileSize) return;
    position += Math.max(size - MAX_LITERAL_LENGTH, 1);
  }
}

/** Gives a test of whether a file may hold the literals, which is far quicker than matching its lines. */
export function literalTest(literals: Literals): (folder: string, name: string) => boolean {
  const longest = literals.map((texts) => texts.reduce((a, b) => (b.length > a.length ? b : a)));
  // Setting this bit in every byte, here and in the file, puts letters in lower case.
  const folded = longest.map((text) => String.fromCharCode(...Buffer.from(text).map((byte) => byte | 0x20)));
  const needles = [...new Set(folded)].map((text) => Buffer.from(text));

  function holdsNeedle(window: Buffer): boolean {
    for (let index = 0; index * 4 < window.length; index++) (words[index] as number) |= 0x20202020;
    return needles.some((needle) => window.includes(needle));
  }
  return (folder, name) =>
    withFile(folder, name, (fd, { size }) => windowsOf(fd, size).some(holdsNeedle)) ?? false;
}

// Whether a file may hold a search's literals: by its sketch if that can tell, and otherwise by reading it.
import { constants, fstatSync, readSync } from "node:fs";
import { leadsTo, O_PATH } from "../../../../../sandbox/paths.ts";
import { isBinary, PEEK_BYTES, utf16Of } from "../../lines.ts";
import { AT_FDCWD, cString, isContentSettled, libc } from "../stamps.ts";
import { type Literals, MAX_LITERAL_LENGTH } from "./literals.ts";
import type { Records } from "./records.ts";
import { gramsOf, sketchOf } from "./sketch.ts";

export const Verdict = { mayMatch: 0, ruledOut: 1, tooLarge: 2 } as const;

const WINDOW_BYTES = 64 * 1024;
/** A larger one is most likely a log, whose sketch would not last. */
const MAX_SKETCHED_BYTES = 32 * 1024 * 1024;
const READ_ENTRY = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

const words = new Int32Array(WINDOW_BYTES / 4);
const buffer = Buffer.from(words.buffer);

const windowAt = (fd: number, position: number): Buffer =>
  buffer.subarray(0, readSync(fd, buffer, 0, WINDOW_BYTES, position));

/** A text file's bytes, in pieces that overlap so that every literal lies whole in one. Each overwrites the last. */
function* windowsOf(fd: number, fileSize: number, first: Buffer): Generator<Buffer> {
  if (isBinary(first.subarray(0, PEEK_BYTES))) return;
  for (let position = 0, window = first; ; window = windowAt(fd, position)) {
    yield window;
    // Some file systems give less than was asked for before the end.
    if (window.length === 0 || position + window.length >= fileSize) return;
    position += Math.max(window.length - MAX_LITERAL_LENGTH, 1);
  }
}

export class Examiner {
  readonly #grams: number[][];
  readonly #needles: Buffer[];

  constructor(
    private readonly records: Records,
    literals: Literals,
    private readonly maxBytes: number,
  ) {
    this.#grams = literals.map((texts) => texts.flatMap(gramsOf));
    const longest = literals.map((texts) => texts.reduce((a, b) => (b.length > a.length ? b : a)));
    // Setting this bit in every byte, here and in the file, puts letters in lower case.
    const folded = longest.map((text) =>
      String.fromCharCode(...Buffer.from(text).map((byte) => byte | 0x20)),
    );
    this.#needles = [...new Set(folded)].map((text) => Buffer.from(text));
  }

  /** Sets the verdicts from `from` to before `to`, of files in one folder. */
  examine(path: string, records: Int32Array, verdicts: Uint8Array, from: number, to: number): void {
    // The way to the folder needs no check yet: through a link, the names lead to other inodes, which seem changed.
    const folder = libc?.openat(AT_FDCWD, cString(path), O_PATH) ?? -1;
    if (folder < 0) return;
    let isChecked = false;
    try {
      for (let index = from; index < to; index++) {
        const record = records[index];
        if (!record) continue;
        if (this.records.rulesOut(record, this.#grams) && this.records.isCurrent(record, folder)) {
          verdicts[index] = Verdict.ruledOut;
          continue;
        }
        isChecked ||= leadsTo(folder, path);
        if (isChecked) verdicts[index] = this.#open(record, folder);
      }
    } catch {
      // The rest may match, so the search will read them, and report what is wrong.
    } finally {
      libc?.close(folder);
    }
  }

  #open(record: number, folder: number): number {
    const fd = libc?.openat(folder, this.records.addressOfName(record), READ_ENTRY) ?? -1;
    if (fd < 0) return Verdict.mayMatch;
    try {
      return this.#read(record, fd);
    } finally {
      libc?.close(fd);
    }
  }

  #read(record: number, fd: number): number {
    const stats = fstatSync(fd);
    const { size } = stats;
    if (!stats.isFile()) return Verdict.ruledOut;
    if (size > this.maxBytes) return Verdict.tooLarge;
    let first = windowAt(fd, 0);
    // Literals and sketches are of UTF-8.
    if (utf16Of(first)) return Verdict.mayMatch;
    if (!this.records.isOf(record, stats) && size <= MAX_SKETCHED_BYTES && isContentSettled(fd, stats)) {
      const isKept = this.records.keepSketch(record, sketchOf(windowsOf(fd, size, first), size), stats);
      if (isKept && this.records.rulesOut(record, this.#grams)) return Verdict.ruledOut;
      first = windowAt(fd, 0);
    }
    const holdsNeedle = windowsOf(fd, size, first).some((window) => this.#holdsNeedle(window));
    return holdsNeedle ? Verdict.mayMatch : Verdict.ruledOut;
  }

  #holdsNeedle(window: Buffer): boolean {
    for (let index = 0; index * 4 < window.length; index++) (words[index] as number) |= 0x20202020;
    return this.#needles.some((needle) => window.includes(needle));
  }
}

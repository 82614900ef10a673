// What is known of each file, in memory that the sieve's threads share. A record is known by where it starts.
import { type Pointer, ptr } from "bun:ffi";
import type { Stats } from "node:fs";
import { isUnchanged } from "../stamps.ts";
import { mayHold } from "./sketch.ts";

/** About half a million files' worth. Pages that are never written cost nothing. */
const MAX_BYTES = 128 * 1024 * 1024;

/** Where a record's fields start, in words of four bytes. The name ends in a NUL, for the kernel. */
const INODE = 0;
const CHANGED = 2;
const SKETCH_START = 4;
const SKETCH_LENGTH = 5;
const NAME = 6;

export class Records {
  readonly #bytes: Buffer;
  /** The first counts the bytes in use. */
  readonly #words: Int32Array;
  readonly #floats: Float64Array;
  readonly #address: number;

  constructor(readonly memory = new SharedArrayBuffer(MAX_BYTES)) {
    this.#bytes = Buffer.from(memory);
    this.#words = new Int32Array(memory);
    this.#floats = new Float64Array(memory);
    this.#address = ptr(this.#bytes);
    Atomics.compareExchange(this.#words, 0, 0, 8);
  }

  /** Gives 0 if there is no room. */
  add(name: string): number {
    const start = this.#allocate(NAME * 4 + Buffer.byteLength(name) + 1);
    if (start) this.#bytes.write(name, start + NAME * 4);
    return start / 4;
  }

  addressOfName(record: number): Pointer {
    return (this.#address + (record + NAME) * 4) as Pointer;
  }

  /** Gives whether there was room. */
  keepSketch(record: number, sketch: Uint8Array, { ino, ctimeMs }: Stats): boolean {
    const start = this.#allocate(sketch.length);
    if (!start) return false;
    this.#bytes.set(sketch, start);
    this.#words[record + SKETCH_START] = start;
    this.#words[record + SKETCH_LENGTH] = sketch.length;
    this.#floats[(record + INODE) >> 1] = ino;
    this.#floats[(record + CHANGED) >> 1] = ctimeMs;
    return true;
  }

  /** Whether the file has a sketch, and that has all the grams of none of these lists. */
  rulesOut(record: number, choices: number[][]): boolean {
    const start = this.#words[record + SKETCH_START] ?? 0;
    const length = this.#words[record + SKETCH_LENGTH] ?? 0;
    if (start === 0) return false;
    for (const grams of choices) if (mayHold(this.#bytes, start, length, grams)) return false;
    return true;
  }

  /** Whether the sketch is of the file as it is now. `folder` is a descriptor. */
  isCurrent(record: number, folder: number): boolean {
    const name = this.addressOfName(record);
    return isUnchanged(this.#float(record, INODE), this.#float(record, CHANGED), name, folder);
  }

  isOf(record: number, { ino, ctimeMs }: Stats): boolean {
    return this.#float(record, INODE) === ino && this.#float(record, CHANGED) === ctimeMs;
  }

  #float(record: number, field: number): number {
    return this.#floats[(record + field) >> 1] ?? 0;
  }

  #allocate(length: number): number {
    if (Atomics.load(this.#words, 0) > MAX_BYTES) return 0;
    const start = Atomics.add(this.#words, 0, (length + 7) & ~7);
    return start + length > MAX_BYTES ? 0 : start;
  }
}

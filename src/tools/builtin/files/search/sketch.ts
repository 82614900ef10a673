// A file's sketch is a Bloom filter of its grams, which are any four characters in a row within a word, in lower case.
// It takes some 200 bytes, and shows which texts the file cannot hold.

/** Eight bits to a character, since no other object with bytes of its own is as small as a string. */
export type Sketch = string;

/** Of a file that no search can match, and of one that any may. */
export const EMPTY: Sketch = "\0";
export const FULL: Sketch = "\xff";

const HASH_BITS = 18;
/** A fuller sketch is smaller, and lets more files through. */
const MAX_FILL = 0.5;

const words = new Int32Array(2 ** HASH_BITS / 32);
const bytes = Buffer.from(words.buffer);

/** All ones for the bytes that words are made of. */
const IN_WORD = Int32Array.from({ length: 256 }, (_, byte) =>
  /\w/.test(String.fromCharCode(byte)) ? -1 : 0,
);

// These have no branches, since a word's end cannot be predicted.
const extend = (gram: number, byte: number): number => ((gram << 8) | byte | 0x20) & (IN_WORD[byte] ?? 0);
/** 1 if it has all four characters, each of which has the bit for lower case, and otherwise 0. */
const isWhole = (gram: number): number => (gram >> 29) & 1;
const hash = (gram: number): number => Math.imul(gram, 0x9e3779b1) >>> (32 - HASH_BITS);

/** The bits that a text sets. */
export function bitsOf(text: string): number[] {
  let gram = 0;
  return [...Buffer.from(text)].flatMap((byte) => {
    gram = extend(gram, byte);
    return isWhole(gram) ? hash(gram) : [];
  });
}

export function mayHold(sketch: Sketch, bits: number[]): boolean {
  const mask = sketch.length - 1;
  return bits.every((bit) => sketch.charCodeAt((bit >> 3) & mask) & (1 << (bit & 7)));
}

function add(chunk: Uint8Array, mask: number): void {
  let gram = 0;
  for (let index = 0; index < chunk.length; index++) {
    gram = extend(gram, chunk[index] ?? 0);
    const bit = hash(gram);
    (words[(bit >> 5) & mask] as number) |= isWhole(gram) << bit;
  }
}

function countBits(word: number): number {
  const pairs = word - ((word >> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >> 4)) & 0x0f0f0f0f, 0x01010101) >> 24;
}

/** Lays the upper half on the lower for as long as that leaves room. Gives the number of words that are left. */
function fold(wordCount: number): number {
  const half = wordCount >> 1;
  let set = 0;
  for (let index = 0; index < half; index++)
    set += countBits((words[index] ?? 0) | (words[index + half] ?? 0));
  if (half === 0 || set > half * 32 * MAX_FILL) return wordCount;
  for (let index = 0; index < half; index++) (words[index] as number) |= words[index + half] ?? 0;
  return fold(half);
}

/** Each chunk must start with the last three bytes of the one before. */
export function sketchOf(chunks: Iterable<Buffer>, size: number): Sketch {
  const wordCount = Math.min(2 ** (32 - Math.clz32(size >> 6)), words.length);
  words.fill(0, 0, wordCount);
  for (const chunk of chunks) add(chunk, wordCount - 1);
  return bytes.toString("latin1", 0, fold(wordCount) * 4);
}

// A file's sketch is a Bloom filter of its grams, which are any four characters in a row within a word, in lower case.
// It takes some 200 bytes, and shows which texts the file cannot hold.

/** A gram's hash has three bits to choose a bit of a byte, and these to choose the byte. */
const PLACE_BITS = 15;
const MAX_BYTES = 1 << PLACE_BITS;
const BIT_MASK = 7 << PLACE_BITS;
/** A fuller sketch is smaller, and lets more files through. */
const MAX_FILL = 0.5;

/** An odd number for each pair of a word's characters, and 0 for any other two bytes. */
const FACTORS = new Int32Array(2 ** 16);
const IN_WORDS = Buffer.from("0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
for (const first of IN_WORDS) {
  for (const second of IN_WORDS) {
    const pair = first | (second << 8);
    FACTORS[pair] = Bun.hash.crc32(Uint16Array.of(pair | 0x2020)) | 1;
  }
}

const factorAt = (text: DataView, index: number): number => FACTORS[text.getUint16(index, true)] ?? 0;
/** A product is 0 unless both pairs are within a word, so a word's end takes no branch. */
const hash = (first: number, second: number): number => Math.imul(first, second) >>> (29 - PLACE_BITS);

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** The hashes of a text's grams. */
export function gramsOf(text: string): number[] {
  const view = viewOf(Buffer.from(text));
  const hashAt = (_: unknown, index: number): number =>
    hash(factorAt(view, index), factorAt(view, index + 2));
  return Array.from({ length: view.byteLength - 3 }, hashAt).filter(Boolean);
}

/** The sketch is the `length` bytes from `start`. */
export function mayHold(bytes: Uint8Array, start: number, length: number, grams: number[]): boolean {
  for (const gram of grams) {
    if (!((bytes[start + (gram & (length - 1))] ?? 0) & (1 << (gram >> PLACE_BITS)))) return false;
  }
  return true;
}

/** A byte for each bit of the sketch being made, since storing a byte is twice as quick as setting a bit. */
const marks = new Uint8Array(8 * MAX_BYTES);
const markWords = new Int32Array(marks.buffer);
const words = new Int32Array(MAX_BYTES / 4);

function mark(chunk: Uint8Array, mask: number): void {
  const view = viewOf(chunk);
  let twoBack = 0;
  let oneBack = 0;
  for (let index = 0; index < chunk.length - 1; index++) {
    const factor = factorAt(view, index);
    marks[hash(twoBack, factor) & mask] = 1;
    twoBack = oneBack;
    oneBack = factor;
  }
}

/** Moves the marks into the bits of `words`. */
function pack(wordCount: number): void {
  words.fill(0, 0, wordCount);
  for (let bit = 0; bit < 8; bit++) {
    const start = bit * words.length;
    for (let index = 0; index < wordCount; index++) {
      (words[index] as number) |= (markWords[start + index] ?? 0) << bit;
      markWords[start + index] = 0;
    }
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

/** Each chunk must start with the last three bytes of the one before. The next call overwrites the result. */
export function sketchOf(chunks: Iterable<Uint8Array>, size: number): Uint8Array {
  const wordCount = Math.min(2 ** (32 - Math.clz32(size >> 6)), words.length);
  for (const chunk of chunks) mark(chunk, BIT_MASK | (wordCount * 4 - 1));
  pack(wordCount);
  return new Uint8Array(words.buffer, 0, fold(wordCount) * 4);
}

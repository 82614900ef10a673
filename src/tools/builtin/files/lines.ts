import { readSync } from "node:fs";

const buffer = Buffer.allocUnsafe(256 * 1024);

export const PEEK_BYTES = 8192;

/** The first bytes of a file. They are overwritten by the next read. */
export function peek(fd: number): Buffer {
  return buffer.subarray(0, readSync(fd, buffer, 0, PEEK_BYTES, 0));
}

export const isBinary = (start: Buffer): boolean => start.includes(0);

/** Each is overwritten by the next. */
export function* chunksOf(fd: number): Generator<Buffer> {
  for (let size = readSync(fd, buffer); size > 0; size = readSync(fd, buffer)) yield buffer.subarray(0, size);
}

/**
 * A file's lines without their ends, in batches, so that no file is ever held whole.
 * A line that is longer than `maxLength` may be cut, but stays longer than that.
 * With `fatal`, bytes that are not UTF-8 are a `TypeError`.
 */
export function* readLines(
  chunks: Iterable<Buffer>,
  maxLength: number,
  { fatal = false } = {},
): Generator<string[]> {
  const decoder = new TextDecoder("utf-8", { fatal });
  let unfinished = "";
  for (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished.length > maxLength ? unfinished : unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
  }
  unfinished += decoder.decode();
  if (unfinished) yield [unfinished];
}

import { readSync } from "node:fs";

const buffer = Buffer.allocUnsafe(256 * 1024);

export const PEEK_BYTES = 8192;

/** The first bytes of a file. They are overwritten by the next read. */
export function peek(fd: number): Buffer {
  return buffer.subarray(0, readSync(fd, buffer, 0, PEEK_BYTES, 0));
}

export const isBinary = (start: Buffer): boolean => start.includes(0);

/** By its byte-order mark. */
export function utf16Of(start: Buffer): "utf-16le" | "utf-16be" | undefined {
  if (start[0] === 0xff && start[1] === 0xfe) return "utf-16le";
  return start[0] === 0xfe && start[1] === 0xff ? "utf-16be" : undefined;
}

/** Whether `readBlocks` makes text of a file that starts so. */
export function isText(start: Buffer): boolean {
  const utf16 = utf16Of(start);
  return utf16 ? !new TextDecoder(utf16).decode(start).includes("\0") : !isBinary(start);
}

/** Each is overwritten by the next. */
export function* chunksOf(fd: number, maxBytes = buffer.length): Generator<Buffer> {
  const next = (): number => readSync(fd, buffer, 0, maxBytes, null);
  for (let size = next(); size > 0; size = next()) yield buffer.subarray(0, size);
}

/**
 * A file's text in blocks of whole lines, so that no file is ever held whole.
 * A line that is longer than `maxLength` may be cut, but stays longer than that.
 * With `fatal`, bytes that cannot be decoded are a `TypeError`.
 */
export function* readBlocks(
  chunks: Iterable<Buffer>,
  maxLength: number,
  { fatal = false } = {},
): Generator<string> {
  let decoder: TextDecoder | undefined;
  let unfinished = "";
  for (const chunk of chunks) {
    if (chunk.length === 0) continue;
    decoder ??= new TextDecoder(utf16Of(chunk) ?? "utf-8", { fatal });
    const text = decoder.decode(chunk, { stream: true });
    const isCut = unfinished.length > maxLength;
    const end = text.lastIndexOf("\n") + 1;
    yield end > 0 ? unfinished + text.slice(isCut ? text.indexOf("\n") : 0, end) : "";
    if (end > 0) unfinished = text.slice(end);
    else if (!isCut) unfinished += text;
  }
  unfinished += decoder?.decode() ?? "";
  if (unfinished) yield unfinished;
}

/** Without their ends. */
export function linesIn(block: string): string[] {
  const lines = block.split(block.includes("\r") ? /\r?\n/ : "\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** The same, as batches of lines. */
export const readLines = (...request: Parameters<typeof readBlocks>): IteratorObject<string[]> =>
  readBlocks(...request).map(linesIn);

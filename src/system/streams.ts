// Reads streams whose size is not ours to choose.

const NEWLINE = 10;

export interface Line {
  /** Without its line feed. */
  text: string;
  /** False for the start of a line that is over the limit. */
  isWhole: boolean;
}

/** Stops reading as soon as the limit is passed. */
export async function readAtMost(
  stream: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
): Promise<{ bytes: Buffer<ArrayBuffer>; isWhole: boolean }> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, maxBytes)), isWhole: size <= maxBytes };
}

/** Frees each chunk when the next is asked for. The collector would let tens of megabytes of them pile up. */
export async function* freeing(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    yield chunk;
    const { buffer } = chunk;
    if (buffer instanceof ArrayBuffer && buffer.byteLength === chunk.length) buffer.transfer(0);
  }
}

/** The lines that are not empty. One over the limit is given as soon as it is, and its rest is never held. */
export async function* readLines(stream: AsyncIterable<Uint8Array>, maxBytes: number): AsyncGenerator<Line> {
  const decoder = new TextDecoder();
  const pieces: Uint8Array[] = [];
  let size = 0;
  const take = (): Line => ({
    text: decoder.decode(Buffer.concat(pieces.splice(0))),
    isWhole: size <= maxBytes,
  });

  for await (const chunk of stream) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      if (size <= maxBytes && end > start) {
        pieces.push(chunk.subarray(start, end));
        size += end - start;
      }
      if (pieces.length > 0 && (newline >= 0 || size > maxBytes)) yield take();
      if (newline >= 0) size = 0;
      start = end + 1;
    }
  }
  if (pieces.length > 0) yield take();
}

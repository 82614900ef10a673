import { closeSync, readFileSync } from "node:fs";
import { type Static, Type } from "@sinclair/typebox";
import { nextTask } from "../../../system/waiting.ts";
import { errorResult, type FileView, type ToolResult, textResult } from "../../../wire/content.ts";
import { closed } from "../../../wire/schema.ts";
import { clip } from "../../../wire/text.ts";
import { imageType, MAX_IMAGE_BYTES } from "../../images.ts";
import { MAX_OUTPUT_LENGTH } from "../../output-cap.ts";
import type { ToolContext } from "../../tool.ts";
import { defineBuiltin, PATH_INPUT } from "../define.ts";
import { isPdf, readPdf } from "./documents.ts";
import { notText, openFile } from "./files.ts";
import { chunksOf, isText, peek, readLines } from "./lines.ts";
import { type Place, reach } from "./place.ts";
import { mustExist } from "./search/searcher.ts";
import { digestOf } from "./seen.ts";

const DEFAULT_LIMIT = 2000;

/** Under the cap on tool output, so that a page is never cut in the middle. */
const PAGE_LENGTH = MAX_OUTPUT_LENGTH - 500;

/** No context holds a larger file, so it is never seen whole, and is read in pieces. */
const MAX_WHOLE_BYTES = 4 * 1024 * 1024;

const Input = closed({
  path: PATH_INPUT,
  offset: Type.Optional(Type.Integer({ minimum: 0, description: "The first line or page, from 1" })),
  limit: Type.Optional(Type.Integer({ minimum: 1, description: `How many (${DEFAULT_LIMIT})` })),
});

function numbered(number: number, line: string): string {
  const text = line.length > PAGE_LENGTH ? `${clip(line, PAGE_LENGTH)} [cut; grep searches the rest]` : line;
  return `${number}\t${text}`;
}

/** A line of a page as `cat -n` would have it, without padding, however `numbered` writes it. */
export function plainLine(line: string): string {
  const number = Number(/\d+/.exec(line)?.[0]);
  const start = numbered(number, "");
  return line.startsWith(start) ? `${number}\t${line.slice(start.length)}` : line;
}

/** `lines` is absent if a line had to be cut. */
async function readPage(
  batches: Iterable<string[]>,
  { offset = 1, limit = DEFAULT_LIMIT }: Static<typeof Input>,
  signal: AbortSignal,
): Promise<{ text: string; lines?: FileView["lines"] }> {
  const page: string[] = [];
  let length = 0;
  let number = 0;
  let isCut = false;
  const span = (next?: number): FileView["lines"] => (isCut ? undefined : { first: offset, next });
  for (const lines of batches) {
    for (const line of lines) {
      if (++number < offset) continue;
      const entry = numbered(number, line);
      length += entry.length + 1;
      if (page.length >= limit || (page.length > 0 && length > PAGE_LENGTH)) {
        const text = `${page.join("\n")}\n[There is more: read on with offset ${number}.]`;
        return { text, lines: span(number) };
      }
      page.push(entry);
      isCut ||= line.length > PAGE_LENGTH;
    }
    // Other conversations go on while a huge file is paged through.
    await nextTask();
    signal.throwIfAborted();
  }
  if (number === 0) return { text: "[The file is empty.]", lines: span() };
  return { text: page.length > 0 ? page.join("\n") : `[The file ends at line ${number}.]`, lines: span() };
}

async function readText(
  place: Place,
  { fd, size }: { fd: number; size: number },
  input: Static<typeof Input>,
  { signal, conversation }: ToolContext,
): Promise<ToolResult> {
  // Read once, so that the digest is of the very bytes that are shown.
  const whole = size <= MAX_WHOLE_BYTES ? readFileSync(fd) : undefined;
  const batches = readLines(whole ? [whole] : chunksOf(fd), PAGE_LENGTH, { fatal: true });
  const { text, lines } = await readPage(batches, input, signal).catch((error) => {
    throw error instanceof TypeError ? notText(place) : error;
  });
  if (!whole || !lines || !conversation) return textResult(text);
  return { ...textResult(text), view: { path: place.shown, digest: digestOf(whole), lines } };
}

function readImage(fd: number, size: number, mimeType: string): ToolResult {
  if (size > MAX_IMAGE_BYTES) return errorResult(`The image is larger than ${MAX_IMAGE_BYTES} bytes.`);
  return { content: [{ type: "image", mimeType, data: readFileSync(fd).toString("base64") }] };
}

export const read = defineBuiltin({
  name: "read",
  description: "Read a text file as numbered lines, a PDF by page, or a PNG, JPEG, GIF or WebP image.",
  input: Input,
  parallel: true,
  assess: (input, { workspace }) => reach(workspace, input, input.path, "read").assessment,
  async run(input, context) {
    const place = reach(context.workspace, input, input.path, "read");
    await mustExist(place, context);
    const { fd, size } = openFile(place);
    try {
      const start = peek(fd);
      const mimeType = imageType(start);
      if (mimeType) return readImage(fd, size, mimeType);
      if (isPdf(start)) {
        const pages = {
          first: input.offset || 1,
          count: input.limit ?? DEFAULT_LIMIT,
          maxLength: PAGE_LENGTH,
        };
        return textResult(await readPdf(place.shown, { fd, size }, pages, context.signal));
      }
      if (!isText(start)) throw notText(place);
      return await readText(place, { fd, size }, input, context);
    } finally {
      closeSync(fd);
    }
  },
});

import { closeSync, readFileSync } from "node:fs";
import { type Static, Type } from "@sinclair/typebox";
import { errorResult, type ToolResult, textResult } from "../../../wire/content.ts";
import { closed } from "../../../wire/schema.ts";
import { clip } from "../../../wire/text.ts";
import { imageType, MAX_IMAGE_BYTES } from "../../images.ts";
import { MAX_OUTPUT_LENGTH } from "../../output-cap.ts";
import { defineBuiltin, PATH_INPUT } from "../define.ts";
import { openFile } from "./files.ts";
import { chunksOf, isBinary, peek, readLines } from "./lines.ts";
import { reach } from "./place.ts";

const DEFAULT_LIMIT = 2000;

/** Under the cap on tool output, so that a page is never cut in the middle. */
const PAGE_LENGTH = MAX_OUTPUT_LENGTH - 500;

const Input = closed({
  path: PATH_INPUT,
  offset: Type.Optional(Type.Integer({ minimum: 0, description: "The first line to read, from 1" })),
  limit: Type.Optional(Type.Integer({ minimum: 1, description: `How many lines (${DEFAULT_LIMIT})` })),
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

async function readPage(
  fd: number,
  { offset = 1, limit = DEFAULT_LIMIT }: Static<typeof Input>,
  signal: AbortSignal,
): Promise<string> {
  const page: string[] = [];
  let length = 0;
  let number = 0;
  for (const lines of readLines(chunksOf(fd), PAGE_LENGTH)) {
    for (const line of lines) {
      if (++number < offset) continue;
      const entry = numbered(number, line);
      length += entry.length + 1;
      const isFull = page.length >= limit || (page.length > 0 && length > PAGE_LENGTH);
      if (isFull) return `${page.join("\n")}\n[There is more: read on with offset ${number}.]`;
      page.push(entry);
    }
    // Other conversations go on while a huge file is paged through.
    await new Promise(setImmediate);
    signal.throwIfAborted();
  }
  if (number === 0) return "[The file is empty.]";
  return page.length > 0 ? page.join("\n") : `[The file ends at line ${number}.]`;
}

function readImage(fd: number, size: number, mimeType: string): ToolResult {
  if (size > MAX_IMAGE_BYTES) return errorResult(`The image is larger than ${MAX_IMAGE_BYTES} bytes.`);
  return { content: [{ type: "image", mimeType, data: readFileSync(fd).toString("base64") }] };
}

export const read = defineBuiltin({
  name: "read",
  description: "Read a text file, as numbered lines, or look at a PNG, JPEG, GIF or WebP image.",
  input: Input,
  parallel: true,
  assess: (input, { workspace }) => reach(workspace, input, input.path, "read").assessment,
  async run(input, { workspace, signal }) {
    const place = reach(workspace, input, input.path, "read");
    const { fd, size } = openFile(place);
    try {
      const start = peek(fd);
      const mimeType = imageType(start);
      if (mimeType) return readImage(fd, size, mimeType);
      if (isBinary(start)) return errorResult(`${place.shown} is not UTF-8 text: it is binary, or UTF-16.`);
      return textResult(await readPage(fd, input, signal));
    } finally {
      closeSync(fd);
    }
  },
});

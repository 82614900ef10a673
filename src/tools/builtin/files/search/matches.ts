// The lines of one file that a search shows.
import { closeSync, fstatSync } from "node:fs";
import { openExactly } from "../../../../sandbox/paths.ts";
import { chunksOf, isText, linesIn, peek, readBlocks } from "../lines.ts";
import { blockPattern } from "./block-pattern.ts";

const MAX_LINE_LENGTH = 16 * 1024 * 1024;
/** A match makes its whole block be split into lines. */
const BLOCK_BYTES = 16 * 1024;
const EXCERPT_LENGTH = 300;

export interface Line {
  number: number;
  text: string;
  role: "match" | "context" | "unsearched";
}

function excerpt(line: string, position: number): string {
  if (line.length <= EXCERPT_LENGTH) return line;
  const from = Math.max(0, position - EXCERPT_LENGTH / 3);
  const to = from + EXCERPT_LENGTH;
  return `${from > 0 ? "…" : ""}${line.slice(from, to)}${to < line.length ? "…" : ""}`;
}

function tryToOpen(path: string): number | undefined {
  try {
    return openExactly(path);
  } catch {
    // A symlink, or a file that is unreadable or has just gone.
    return undefined;
  }
}

/** A file's text, in blocks of lines. There are none for what is binary or not a regular file. */
export function* blocksOf(path: string, options?: { fatal: boolean }): Generator<string> {
  const fd = tryToOpen(path);
  if (fd === undefined) return;
  try {
    const stats = fstatSync(fd);
    const start = stats.isFile() && peek(fd);
    if (!start || !isText(start)) return;
    // Most files are so short that they need no second read.
    yield* readBlocks(
      start.length === stats.size ? [start] : chunksOf(fd, BLOCK_BYTES),
      MAX_LINE_LENGTH,
      options,
    );
  } finally {
    closeSync(fd);
  }
}

export function isDecodable(path: string): boolean {
  try {
    for (const _ of blocksOf(path, { fatal: true }));
    return true;
  } catch {
    return false;
  }
}

function countLineEnds(block: string): number {
  let count = 0;
  for (let at = block.indexOf("\n"); at >= 0; at = block.indexOf("\n", at + 1)) count++;
  return count;
}

/** The matches, each with up to `context` lines on either side. No line comes twice. */
export function* matchingLines(blocks: Iterable<string>, pattern: RegExp, context = 0): Generator<Line> {
  const before: Line[] = [];
  let number = 0;
  let shownThrough = 0;
  const anywhere = context === 0 && blockPattern(pattern);
  for (const block of blocks) {
    if (anywhere && block.length <= MAX_LINE_LENGTH && !anywhere.test(block)) {
      number += countLineEnds(block);
      continue;
    }
    for (const line of linesIn(block)) {
      number++;
      const position = line.search(pattern);
      if (position >= 0) {
        yield* before.splice(0);
        yield { number, text: excerpt(line, position), role: "match" };
        shownThrough = number + context;
      } else if (line.length > MAX_LINE_LENGTH) {
        yield* before.splice(0);
        yield { number, text: "[This line is too long to search to its end.]", role: "unsearched" };
      } else if (context > 0) {
        const near: Line = { number, text: excerpt(line, 0), role: "context" };
        if (number <= shownThrough) yield near;
        else if (before.push(near) > context) before.shift();
      }
    }
  }
}

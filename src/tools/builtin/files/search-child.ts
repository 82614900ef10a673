// Runs one glob or grep. It has a process of its own, because a pattern can take for ever and must be killable.
import { closeSync, fstatSync } from "node:fs";
import { basename, dirname } from "node:path";
import { matchesSubject, parseRule } from "../../../bundle/rules.ts";
import { inFolder, inspect, openEntry } from "../../../sandbox/paths.ts";
import type { Layout } from "../../../sandbox/types.ts";
import { chunksOf, isBinary, peek, readLines } from "./lines.ts";
import { showPath } from "./place.ts";
import { walk } from "./walk.ts";

const MAX_LINE_LENGTH = 16 * 1024 * 1024;
const EXCERPT_LENGTH = 300;

export interface Search {
  layout: Layout;
  /** The real path of a folder, or for grep of a file. */
  start: string;
  /** A glob, relative to `start`. */
  files?: string;
  /** A regular expression. Without one, the files are listed. */
  text?: { source: string; flags: string };
  /** The policy's deny and ask rules. A file that they keep from `read` is not searched either. */
  stops: string[];
  limit: number;
}

function excerpt(line: string, position: number): string {
  if (line.length <= EXCERPT_LENGTH) return line;
  const from = Math.max(0, position - EXCERPT_LENGTH / 3);
  const to = from + EXCERPT_LENGTH;
  return `${from > 0 ? "…" : ""}${line.slice(from, to)}${to < line.length ? "…" : ""}`;
}

let currentFolder: string | undefined;

/** The process moves into each folder, so that the way there is checked once and not for each file. */
function tryToOpen(path: string): number | undefined {
  const folder = dirname(path);
  try {
    if (folder !== currentFolder) {
      currentFolder = undefined;
      inFolder(folder, (held) => process.chdir(held));
      currentFolder = folder;
    }
    return openEntry(basename(path));
  } catch {
    // A symlink, or a file that is unreadable or has just gone.
    return undefined;
  }
}

function* matchingLines(path: string, pattern: RegExp): Generator<string> {
  const fd = tryToOpen(path);
  if (fd === undefined) return;
  try {
    const stats = fstatSync(fd);
    const start = stats.isFile() && peek(fd);
    if (!start || isBinary(start)) return;
    // Most files are so short that they need no second read.
    const chunks = start.length === stats.size ? [start] : chunksOf(fd);
    let number = 0;
    for (const lines of readLines(chunks, MAX_LINE_LENGTH)) {
      for (const line of lines) {
        number++;
        const position = line.search(pattern);
        if (position >= 0) yield `${number}:${excerpt(line, position)}`;
        else if (line.length > MAX_LINE_LENGTH) {
          yield `${number}:[This line is too long to search to its end.]`;
        }
      }
    }
  } finally {
    closeSync(fd);
  }
}

function findFiles({ layout, start, files = "**" }: Search): Iterable<string> {
  if (!inspect(start)?.isDirectory()) return [start];
  const glob = new Bun.Glob(files);
  const maxDepth = files.includes("**") ? Number.POSITIVE_INFINITY : files.split("/").length;
  return walk(layout, start, (path) => glob.match(path), maxDepth);
}

function* results(search: Search): Generator<string> {
  const pattern = search.text && new RegExp(search.text.source, search.text.flags);
  const stops = search.stops
    .map(parseRule)
    .flatMap((rule) => ("patterns" in rule && ["read", "grep"].includes(rule.tool) ? [rule] : []));
  const show = (path: string): string => showPath(search.layout.root, path);
  for (const path of findFiles(search)) {
    if (!pattern) yield show(path);
    else if (!stops.some((rule) => matchesSubject(rule, show(path)) || matchesSubject(rule, path))) {
      for (const line of matchingLines(path, pattern)) yield `${show(path)}:${line}`;
    }
  }
}

/** Reads a `Search` from standard input, and prints what it finds. */
export async function serveSearch(): Promise<void> {
  const search: Search = await Bun.stdin.json();
  const found = results(search)
    .take(search.limit + 1)
    .toArray();
  if (found.length > search.limit) {
    found[search.limit] = `[There are more than ${search.limit}. Narrow the search.]`;
  }
  await Bun.write(Bun.stdout, found.join("\n"));
}

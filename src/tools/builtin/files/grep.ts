// One grep over a list of files.
import { isUtf8File, type Line, linesOf, matchingLines } from "./matches.ts";
import { nearPatterns, readPattern } from "./patterns.ts";

export interface Grep {
  pattern: string;
  /** How many lines to show on each side of a match. */
  context?: number;
  output?: "content" | "files_with_matches" | "count";
}

const MAX_MATCHES = 200;
export const MAX_FILES = 500;
/** A hint must not cost more than the search. */
const MAX_FILES_FOR_HINT = 500;

export const NOTHING = "[Nothing matches.]";
export const tooMany = (limit: number): string => `[There are more than ${limit}. Narrow the search.]`;

export const otherEncoding = (shown: string): string =>
  `[${shown} is not UTF-8, so only its ASCII text can be found. Convert it with iconv.]`;

type Show = (path: string) => string;

function nearMatch(pattern: string, paths: string[], show: Show): string[] {
  for (const near of nearPatterns(pattern)) {
    const regex = readPattern(near);
    for (const path of paths) {
      const [line] = matchingLines(linesOf(path), regex);
      if (line) return [`[The pattern ${near} would match ${show(path)}:${line.number}:${line.text}]`];
    }
  }
  return [];
}

/** The files that are searched, each with its lines that are to be shown. */
type Found = Iterable<{ path: string; lines: Generator<Line> }>;

function showLines(found: Found, show: Show, hasContext: boolean): string[] {
  const results: string[] = [];
  const garbled = new Set<string>();
  const remarks = (): string[] =>
    [...garbled]
      .filter((path) => !isUtf8File(path))
      .map(show)
      .map(otherEncoding);
  let matches = 0;
  for (const { path, lines } of found) {
    let next = 0;
    for (const { number, text, role } of lines) {
      if (role !== "context" && ++matches > MAX_MATCHES)
        return [...results, ...remarks(), tooMany(MAX_MATCHES)];
      if (hasContext && number !== next && results.length > 0) results.push("--");
      results.push([show(path), number, text].join(role === "context" ? "-" : ":"));
      if (text.includes("\ufffd")) garbled.add(path);
      next = number + 1;
    }
  }
  return [...results, ...remarks()];
}

function showFiles(found: Found, show: Show, isCounted: boolean): string[] {
  const results: string[] = [];
  const remarks: string[] = [];
  for (const { path, lines } of found) {
    let count = 0;
    for (const { number, role } of lines) {
      if (role === "match") count++;
      else remarks.push(`[Line ${number} of ${show(path)} is too long to search to its end.]`);
      if (count > 0 && !isCounted) break;
    }
    if (count === 0) continue;
    if (results.length === MAX_FILES) return [...results, ...remarks, tooMany(MAX_FILES)];
    results.push(isCounted ? `${show(path)}:${count}` : show(path));
  }
  return [...results, ...remarks];
}

export function grep(
  { pattern, context = 0, output = "content" }: Grep,
  paths: Iterable<string>,
  show: Show,
): string[] {
  const regex = readPattern(pattern);
  const searched: string[] = [];
  const found = Iterator.from(paths).map((path) => {
    if (searched.length < MAX_FILES_FOR_HINT) searched.push(path);
    return { path, lines: matchingLines(linesOf(path), regex, output === "content" ? context : 0) };
  });
  const results =
    output === "content" ? showLines(found, show, context > 0) : showFiles(found, show, output === "count");
  return results.length > 0 ? results : [NOTHING, ...nearMatch(pattern, searched, show)];
}

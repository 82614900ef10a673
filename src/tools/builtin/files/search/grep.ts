// One grep over a list of files.
import { blocksOf, isDecodable, type Line, matchingLines } from "./matches.ts";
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
      const [line] = matchingLines(blocksOf(path), regex);
      if (line) return [`[The pattern ${near} would match ${show(path)}:${line.number}:${line.text}]`];
    }
  }
  return [];
}

/** The files that are searched, each with its lines that are to be shown. */
type Found = AsyncIterable<{ path: string; lines: Generator<Line> }>;

async function showLines(found: Found, show: Show, hasContext: boolean): Promise<string[]> {
  const results: string[] = [];
  const garbled = new Set<string>();
  const remarks = (): string[] =>
    [...garbled]
      .filter((path) => !isDecodable(path))
      .map(show)
      .map(otherEncoding);
  let matches = 0;
  for await (const { path, lines } of found) {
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

async function showFiles(found: Found, show: Show, isCounted: boolean): Promise<string[]> {
  const results: string[] = [];
  const remarks: string[] = [];
  for await (const { path, lines } of found) {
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

/** How a search stands, which changes as it goes. */
export interface Progress {
  patterns(): RegExp[];
  matches(): number;
}

export interface Scope {
  /** The files to search. It may leave out those in which none of the patterns matches. */
  paths(progress: Progress): Iterable<string> | AsyncIterable<string>;
  isKept(path: string): boolean;
  show: Show;
}

export async function grep(request: Grep, { paths, isKept, show }: Scope): Promise<string[]> {
  const { pattern, context = 0, output = "content" } = request;
  const regex = readPattern(pattern);
  const near = nearPatterns(pattern).map(readPattern);
  const forHint: string[] = [];
  let matches = 0;
  const needsHint = (): boolean => matches === 0 && forHint.length < MAX_FILES_FOR_HINT;

  function* linesIn(path: string): Generator<Line> {
    for (const line of matchingLines(blocksOf(path), regex, output === "content" ? context : 0)) {
      if (line.role !== "context") matches++;
      yield line;
    }
  }
  async function* found(): Found {
    const patterns = (): RegExp[] => (needsHint() ? [regex, ...near] : [regex]);
    for await (const path of paths({ patterns, matches: () => matches })) {
      if (isKept(path)) continue;
      if (needsHint()) forHint.push(path);
      yield { path, lines: linesIn(path) };
    }
  }
  const results = await (output === "content"
    ? showLines(found(), show, context > 0)
    : showFiles(found(), show, output === "count"));
  return results.length > 0 ? results : [NOTHING, ...nearMatch(pattern, forHint, show)];
}

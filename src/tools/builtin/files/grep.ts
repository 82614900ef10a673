// One grep over a list of files.
import { isUtf8File, linesOf, matchingLines } from "./matches.ts";
import { nearPatterns, readPattern } from "./patterns.ts";

export interface Grep {
  pattern: string;
}

const MAX_RESULTS = 200;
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

export function grep({ pattern }: Grep, paths: Iterable<string>, show: Show): string[] {
  const regex = readPattern(pattern);
  const results: string[] = [];
  const remarks: string[] = [];
  const searched: string[] = [];
  for (const path of paths) {
    if (searched.length < MAX_FILES_FOR_HINT) searched.push(path);
    let isGarbled = false;
    for (const { number, text } of matchingLines(linesOf(path), regex)) {
      if (results.length === MAX_RESULTS) return [...results, ...remarks, tooMany(MAX_RESULTS)];
      results.push(`${show(path)}:${number}:${text}`);
      if (isGarbled || !text.includes("\ufffd")) continue;
      isGarbled = true;
      if (!isUtf8File(path)) remarks.push(otherEncoding(show(path)));
    }
  }
  return results.length > 0 ? [...results, ...remarks] : [NOTHING, ...nearMatch(pattern, searched, show)];
}

// What to do with text that is nearly in a file.
import { distance } from "fastest-levenshtein";
import { clip } from "../../../wire/text.ts";

const TAB_WIDTHS = [2, 3, 4, 8];
const MAX_LINE_LENGTH = 300;
const MAX_LINES_SHOWN = 30;
/** The search runs in the server's own process, so it looks no further than this. */
const MAX_LINES_SEARCHED = 50_000;

type Respelling = (text: string) => string;

const toTabs =
  (width: number): Respelling =>
  (text) =>
    text.replace(new RegExp(`^( {${width}})+`, "gm"), (spaces) => "\t".repeat(spaces.length / width));

const toSpaces =
  (width: number): Respelling =>
  (text) =>
    text.replace(/^\t+/gm, (tabs) => " ".repeat(tabs.length * width));

/** An accent may be part of its letter or follow it, and both look the same. */
const ACCENTS: Respelling[] = [(text) => text.normalize("NFD"), (text) => text.normalize("NFC")];

const RESPELLINGS = [...TAB_WIDTHS.map(toTabs), ...TAB_WIDTHS.map(toSpaces), ...ACCENTS];

/**
 * Both texts with the file's kind of indentation or accents, if exactly one way of converting it fits exactly one place.
 * All three have plain line ends.
 */
export function respell(file: string, old: string, replacement: string): [string, string] | undefined {
  // Part of a deeper indentation would match too, and leave the new lines at the wrong depth.
  const start = /^[ \t]/.test(old) ? "\n" : "";
  const text = start + file.replace(/^\ufeff/, "");
  const [convert, ...others] = RESPELLINGS.filter((convert) => text.includes(start + convert(old)));
  if (!convert || others.length > 0) return undefined;
  const found = convert(old);
  return file.indexOf(found) === file.lastIndexOf(found) ? [found, convert(replacement)] : undefined;
}

const gist = (line: string): string =>
  line.slice(0, MAX_LINE_LENGTH).normalize("NFKC").replace(/\s+/g, "").toLowerCase();

/** From 0 to 1. `wanted` may be only a part of its line. */
function likeness(wanted: string, line = ""): number {
  if (wanted === line || (wanted && line.includes(wanted))) return 1;
  const edits = distance(wanted, line);
  const surplus = Math.max(0, line.length - wanted.length);
  const asPart = wanted ? 1 - (edits - surplus) / wanted.length : 0;
  return (1 - edits / Math.max(wanted.length, line.length) + asPart) / 2;
}

/** The lines most like `old`, numbered as `read` gives them. Undefined if none is much like it. */
export function nearestLines(file: string, old: string): string | undefined {
  const lines = file.split("\n", MAX_LINES_SEARCHED);
  const gists = lines.map(gist);
  const wanted = old
    .trimEnd()
    .split("\n", MAX_LINES_SHOWN)
    .map((line) => gist(line.replace(/^ *\d+\t/, "")));
  const size = wanted.join("").length;
  const scoreAt = (start: number): number =>
    wanted.reduce((sum, line, index) => sum + likeness(line, gists[start + index]) * line.length, 0) / size;

  // The longest line says most about where to look.
  const anchor = wanted.reduce((longest, line) => (line.length > longest.length ? line : longest));
  const [best] = gists
    .map((line, index) => ({ start: index - wanted.indexOf(anchor), score: likeness(anchor, line) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, 50)
    .map(({ start }) => ({ start: Math.max(0, start), score: scoreAt(start) }))
    .sort((a, b) => b.score - a.score);
  if (!best || !(best.score > 0.6)) return undefined;
  return lines
    .slice(best.start, best.start + wanted.length)
    .map((line, index) => `${best.start + index + 1}\t${clip(line, MAX_LINE_LENGTH)}`)
    .join("\n");
}

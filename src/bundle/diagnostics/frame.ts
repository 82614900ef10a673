// Shows a diagnostic with the line that it points at.

import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Diagnostic } from "../../wire/diagnostic.ts";
import { printable } from "../../wire/text.ts";
import { isOwnFile } from "../files.ts";
import { LIMITS } from "../limits.ts";
import { readText } from "../read/reader.ts";
import { maskSecrets } from "../secrets.ts";
import { isError, type Place } from "./codes.ts";

export type Paint = (style: "bold" | "red" | "yellow" | "blue", text: string) => string;

/** Characters of a long line that are shown on each side of the column. */
const REACH = 60;
const TOKEN = /^("[^"]*"|'[^']*'|[^\s,:=()[\]{}"]+)/;

/** `file:line:column`, as editors and terminals link it. */
export const placeOf = ({ file, line, column }: Place): string =>
  [file, line, line && column].filter(Boolean).join(":");

/** The diagnostic on one line. */
export const briefly = (diagnostic: Diagnostic): string =>
  `${placeOf(diagnostic)}: ${diagnostic.message}${diagnostic.hint ? ` (${diagnostic.hint})` : ""}`;

/** Gives the line of source that a diagnostic of the bundle at `root` points at, with its secrets masked. */
export function sourceLines(root: string): (diagnostic: Diagnostic) => string | undefined {
  let last: { file: string; lines: string[] } | undefined;
  return ({ file, line }) => {
    if (!line) return undefined;
    if (last?.file !== file) last = { file, lines: readLines(root, file) };
    return last.lines[line - 1];
  };
}

function readLines(root: string, file: string): string[] {
  try {
    // A frame can end up in a public CI log, so a symlink must not bring another file's text into it.
    const path = realpathSync(join(root, file));
    if (!isOwnFile(realpathSync(root), path)) return [];
    const stats = statSync(path);
    return stats.isFile() && stats.size <= LIMITS.markdownBytes
      ? maskSecrets(readText(path)).split("\n")
      : [];
  } catch {
    // It has changed since it was loaded; the diagnostic stands without its frame.
    return [];
  }
}

/** The diagnostic in full, safe for a terminal. `source` is the line that it points at. */
export function renderDiagnostic(
  diagnostic: Diagnostic,
  source: string | undefined,
  paint: Paint = (_style, text) => text,
): string {
  const { severity, code, message, line, column = 1, hint = "" } = diagnostic;
  const colour = isError(diagnostic) ? "red" : "yellow";
  const margin = " ".repeat(String(line ?? "").length + 1);
  const rows = [
    `${paint(colour, `${severity}[${code}]`)}: ${paint("bold", printable(message))}`,
    `${margin}${paint("blue", "-->")} ${printable(placeOf(diagnostic))}`,
  ];
  if (source === undefined) {
    if (hint) rows.push(`${margin} ${paint("blue", "=")} ${printable(hint)}`);
    return rows.join("\n");
  }

  const show = (text: string): string => printable(text.toWellFormed().replaceAll("\t", "  "));
  const start = column - 1;
  const before = (start > REACH ? "…" : "") + show(source.slice(Math.max(0, start - REACH), start));
  const after = show(source.slice(start, start + REACH)) + (source.length > start + REACH ? "…" : "");
  const carets = "^".repeat(Math.max(1, Bun.stringWidth(TOKEN.exec(after)?.[0] ?? "")));
  const marker = paint(colour, `${carets} ${printable(hint)}`.trimEnd());
  const bar = `${margin} ${paint("blue", "|")}`;
  const quoted = `${paint("blue", ` ${line} |`)} ${before}${after}`;
  return [...rows, bar, quoted, `${bar} ${" ".repeat(Bun.stringWidth(before))}${marker}`].join("\n");
}

import { clip } from "../../wire/text.ts";

const FENCE = /^[ \t]*(?:(?:[-*+]|\d+\.)[ \t]+)?(`{3,}(?=[^`]*$)|~{3,})(.*)/s;

export interface Line {
  text: string;
  /** From 1. */
  number: number;
  /** The number of the line that opened the code fence which this line is part of. */
  fence?: number;
}

/** `unclosed` is the line of a code fence that runs to the end. */
export function markdownLines(markdown: string): { lines: Line[]; unclosed?: number } {
  let open: { marker: string; number: number } | undefined;
  const lines = markdown.split(/\r\n?|\n/).map((text, index): Line => {
    const [, marker, rest] = FENCE.exec(text) ?? [];
    const number = index + 1;
    const fence = open?.number ?? (marker ? number : undefined);
    if (marker && !open) open = { marker, number };
    else if (open && marker?.startsWith(open.marker) && !rest?.trim()) open = undefined;
    return { text, number, fence };
  });
  return { lines, unclosed: open?.number };
}

/** Stands in for a missing description. */
export const firstLine = (body: string): string => clip(/[^\s#].*/.exec(body)?.[0].trim() ?? "", 200);

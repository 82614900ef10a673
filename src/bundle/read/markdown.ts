import { fenceAfter } from "../../wire/fences.ts";
import { clip } from "../../wire/text.ts";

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
    const number = index + 1;
    const before = open;
    const marker = fenceAfter(text, open?.marker);
    open = marker ? (open ?? { marker, number }) : undefined;
    return { text, number, fence: (before ?? open)?.number };
  });
  return { lines, unclosed: open?.number };
}

/** Stands in for a missing description. */
export const firstLine = (body: string): string => clip(/[^\s#].*/.exec(body)?.[0].trim() ?? "", 200);

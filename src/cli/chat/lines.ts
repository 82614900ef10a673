// Text as terminal rows. Everything that `ab` did not write itself passes through here or through markdown.ts.
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { clip, printable, spellInvisible } from "../../wire/text.ts";
import { painter, type Style } from "../output.ts";

/** A part of the screen, laid out for a width. */
export type Block = (width: number) => readonly string[];

export const paint = painter(1);

export const blank = (): Block => () => [""];

const graphemes = new Intl.Segmenter();

export const plain = (text: string): string => printable(text).replaceAll("\t", "    ");

export const oneLine = (text: string): string => printable(clip(text, 500)).replace(/\s+/g, " ").trim();

export const fit = (line: string, width: number): string =>
  visibleWidth(line) > width ? truncateToWidth(line, width, "…") : line;

/** Wrapped at words, with later rows under the first one's text. */
export function paragraph(text: string, style?: Style, mark = ""): Block {
  const indent = " ".repeat(visibleWidth(mark));
  return (width) =>
    wrapTextWithAnsi(plain(text), Math.max(2, width - indent.length)).map(
      (row, at) => (at === 0 ? mark : indent) + (style ? paint(style, row) : row),
    );
}

/** Every space is kept, as in a command's output. */
export function verbatim(text: string): Block {
  return (width) => text.split("\n").flatMap((line) => fold(plain(line), width - 2).map((row) => `  ${row}`));
}

/** Names beside their descriptions, one row each. */
export function table(rows: [name: string, description: string][]): Block {
  const cells = rows.map(([name, description]) => [oneLine(name), oneLine(description)] as const);
  const widest = cells.reduce((most, [name]) => Math.max(most, visibleWidth(name)), 0);
  return (width) =>
    cells.map(([name, description]) => {
      const gap = " ".repeat(Math.max(0, Math.min(widest, Math.floor(width / 2)) - visibleWidth(name)));
      return fit(`  ${paint("cyan", name)}${gap}  ${description}`, width);
    });
}

/** One line with nothing invisible left in it. */
export const revealed = (line: string): string => plain(spellInvisible(line));

/** Cuts a line into rows and, unlike wrapping at words, keeps every space. */
export function fold(line: string, width: number): string[] {
  const rows: string[] = [];
  let row = "";
  let used = 0;
  for (const { segment } of graphemes.segment(line)) {
    const size = visibleWidth(segment);
    if (used + size > width && row) {
      rows.push(row);
      row = "";
      used = 0;
    }
    row += segment;
    used += size;
  }
  return [...rows, row];
}

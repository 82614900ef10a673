// Cuts a document into passages that can be read by themselves.
import type { Passage } from "../../../store/search/segment.ts";
import { fenceAfter } from "../../../wire/fences.ts";
import { clip, headOf } from "../../../wire/text.ts";

/** In bytes, so that a Chinese passage holds about as much as an English one. */
const ENOUGH_BYTES = 900;
const MAX_BYTES = 2000;
/** No piece of a long line can pass `MAX_BYTES`. */
const PIECE_LENGTH = 600;
const MAX_HEADING = 300;

type Cut = Omit<Passage, "file">;

/** A long line, broken after sentences or words where it has any. */
function* piecesOf(line: string): Generator<string> {
  for (let start = 0; start < line.length; ) {
    const most = headOf(line.slice(start, start + PIECE_LENGTH + 1), PIECE_LENGTH);
    const isLast = start + most.length === line.length;
    const piece = isLast ? most : (/^.{200,}(\. |[。！？])|^.{200,}\s/s.exec(most)?.[0] ?? most);
    start += piece.length;
    yield piece;
  }
}

/** Gives each line's headings in turn. A table's first row heads all the rest. */
function headingsFor(file: string): (line: string) => string | undefined {
  const trail: string[] = [];
  if (/\.[ct]sv$/i.test(file)) return (line) => (trail.length === 0 && trail.push(line) ? line : undefined);
  if (!/\.(md|mdx|markdown|html?)$/i.test(file)) return () => undefined;
  const isMarkdown = !/\.html?$/i.test(file);
  let fence: string | undefined;
  return (line) => {
    if (isMarkdown) fence = fenceAfter(line, fence);
    const [, marks, title] = (!fence && /^(#{1,6}) +(.+)/.exec(line)) || [];
    if (!marks || !title) return undefined;
    trail.length = marks.length - 1;
    trail.push(title.trim());
    return trail.filter(Boolean).join(" > ");
  };
}

/** A passage ends before a heading, at a blank line once it is long enough, or else at its limit. */
export function cutPassages(file: string, document: string): Cut[] {
  const passages: Cut[] = [];
  const headingAt = headingsFor(file);
  let heading = "";
  let open: { text: string; bytes: number; first: number; last: number; hasBody: boolean } | undefined;

  function close(): void {
    if (!open) return;
    const { first, last, text } = open;
    const place = first === last ? `line ${first}` : `lines ${first}-${last}`;
    passages.push({ place, heading: clip(heading, MAX_HEADING), text: text.trim() });
    open = undefined;
  }

  for (const [index, line] of document.split("\n").entries()) {
    const newHeading = headingAt(line);
    if (newHeading && open?.hasBody) close();
    heading = newHeading ?? heading;
    const isBlank = line.trim() === "";
    if (isBlank && open && open.bytes >= ENOUGH_BYTES) close();
    for (const piece of isBlank ? [] : piecesOf(line)) {
      const bytes = Buffer.byteLength(piece) + 1;
      if (open && open.bytes + bytes > MAX_BYTES) close();
      open ??= { text: "", bytes: 0, first: index + 1, last: 0, hasBody: false };
      open.text += piece;
      open.bytes += bytes;
      open.last = index + 1;
      open.hasBody ||= !newHeading;
    }
    if (open && !open.text.endsWith("\n\n")) open.text += "\n";
  }
  close();
  return passages;
}

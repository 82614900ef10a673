// Cuts Markdown into messages. As a text grows, only the pieces at its end change.

const FENCE = /^ {0,8}(`{3,20}|~{3,20})([^`\n]{0,40})\n?$/;
/** Kept free for closing a block of code and opening it again. */
const FENCE_ROOM = 0.1;

type SizeOf = (text: string) => number;

/** Whole lines where they fit, then words, then characters. */
function* partsOf(text: string, sizeOf: SizeOf, cuts = [/(?<=\n)/, /(?<= )/, /(?:)/u]): Generator<string> {
  const [cut, ...finer] = cuts;
  if (!cut || sizeOf(text) <= 1 - 2 * FENCE_ROOM) yield text;
  else for (const part of text.split(cut)) yield* partsOf(part, sizeOf, finer);
}

/** A block of code that is cut is closed, and opened again in the next piece. No piece is blank. */
export function* piecesOf(markdown: string, sizeOf: SizeOf): Generator<string> {
  let piece = "";
  let size = 0;
  let fence: { marker: string; language: string } | undefined;
  for (const line of markdown.split(/(?<=\n)/)) {
    for (const part of partsOf(line, sizeOf)) {
      if (size + sizeOf(part) > 1 - FENCE_ROOM) {
        if (piece.trim()) yield fence ? `${piece.replace(/\n$/, "")}\n${fence.marker}` : piece;
        piece = fence ? `${fence.marker}${fence.language}\n` : "";
        size = sizeOf(piece);
      }
      piece += part;
      size += sizeOf(part);
    }
    const [, marker, language = ""] = FENCE.exec(line) ?? [];
    if (marker && !fence) fence = { marker, language };
    else if (fence && marker?.startsWith(fence.marker) && !language.trim()) fence = undefined;
  }
  if (piece.trim()) yield piece;
}

// Cuts Markdown into pieces that mean the same apart. Parsing takes more than linear time, and of a text that is
// still being written only the last piece changes.
import { fenceAfter } from "../../../wire/fences.ts";

const PIECE_LENGTH = 2000;
/** Past this a piece is also cut within a list or a paragraph. */
const LONG_PIECE_LENGTH = 20_000;

const LIST_ITEM = /^(?:[-*+]|\d+[.)])\s/;
/** A link's address or a footnote, which may be used in any other piece. */
const DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m;

export function splitBlocks(text: string): string[] {
  const least = DEFINITION.test(text) ? 3 * LONG_PIECE_LENGTH : PIECE_LENGTH;
  const pieces: string[] = [];
  let piece = "";
  let fence: string | undefined;
  let previous = "";
  for (const line of text.split(/(?<=\n)/)) {
    const isClean = previous.trim() === "" && !LIST_ITEM.test(line);
    const isForced = piece.length > LONG_PIECE_LENGTH && !line.includes("|");
    if (!fence && piece.length > least && /^\S/.test(line) && (isClean || isForced)) {
      pieces.push(piece);
      piece = "";
    }
    fence = fenceAfter(line, fence);
    piece += line;
    previous = line;
  }
  return [...pieces, piece];
}

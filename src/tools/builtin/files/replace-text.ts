import { Failure } from "../../../wire/failure.ts";

export interface Replacement {
  old: string;
  new: string;
  all?: boolean;
}

const withPlainEnds = (text: string): string => text.replaceAll("\r\n", "\n");

/** A model sees no carriage returns, so line ends match either way. Every byte outside a match is kept. */
export function replaceText(text: string, replacement: Replacement): { text: string; count: number } {
  const old = withPlainEnds(replacement.old);
  const plain = withPlainEnds(text);
  const between = plain.split(old);
  const count = between.length - 1;
  if (count === 0) {
    throw new Failure("EDIT", "`old` is not in the file.", {
      hint: "Read the file again and copy the text exactly, with its indentation and without line numbers.",
    });
  }
  if (!replacement.all && plain.indexOf(old) !== plain.lastIndexOf(old)) {
    throw new Failure("EDIT", "`old` is in the file more than once.", {
      hint: "Include more of the text around it, or set `all`.",
    });
  }

  let position = 0;
  /** The next stretch of the original, given its length with plain line ends. */
  function take(length: number): string {
    const start = position;
    for (let taken = 0; taken < length; taken++) position += text.startsWith("\r\n", position) ? 2 : 1;
    return text.slice(start, position);
  }
  const usualEnd = /\r?\n/.exec(text)?.[0];
  const pieces = between.map((piece, index) => {
    const kept = take(piece.length);
    if (index === count) return kept;
    const lineEnd = /\r?\n/.exec(take(old.length))?.[0] ?? usualEnd;
    return kept + (lineEnd ? withPlainEnds(replacement.new).replaceAll("\n", lineEnd) : replacement.new);
  });
  return { text: pieces.join(""), count };
}

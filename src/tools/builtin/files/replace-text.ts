import { Failure } from "../../../wire/failure.ts";
import { nearestLines, respell } from "./near-text.ts";

export interface Replacement {
  old: string;
  new: string;
  all?: boolean;
}

const withPlainEnds = (text: string): string => text.replaceAll("\r\n", "\n");

interface Replaced {
  text: string;
  count: number;
  isRespelled?: boolean;
}

interface Leeway {
  /** Whether tabs and spaces may stand for each other, and likewise the two ways to write an accent. */
  mayRespell?: boolean;
  /** Whether an error may show lines of the file. */
  mayQuote?: boolean;
}

function notFound(plain: string, old: string, { mayQuote }: Leeway): Failure {
  const near = mayQuote && nearestLines(plain, old);
  return new Failure("EDIT", "`old` is not in the file.", {
    hint: near
      ? `The nearest text is below. Copy it exactly, without the line numbers.\n${near}`
      : "Read the file again and copy the text exactly, with its indentation and without line numbers.",
  });
}

function ambiguous(plain: string, old: string): Failure {
  const lineAt = (index: number): number => plain.slice(0, index).split("\n").length;
  const [first, last] = [plain.indexOf(old), plain.lastIndexOf(old)].map(lineAt);
  return new Failure(
    "EDIT",
    `\`old\` is in the file more than once, first in line ${first} and last in ${last}.`,
    {
      hint: "Include more of the text around it, or set `all`.",
    },
  );
}

/** A model sees no carriage returns, so line ends match either way. Every byte outside a match is kept. */
export function replaceText(text: string, replacement: Replacement, leeway: Leeway = {}): Replaced {
  const old = withPlainEnds(replacement.old);
  const plain = withPlainEnds(text);
  const between = plain.split(old);
  const count = between.length - 1;
  if (count === 0) {
    const meant = leeway.mayRespell && respell(plain, old, withPlainEnds(replacement.new));
    if (!meant) throw notFound(plain, old, leeway);
    return { ...replaceText(text, { old: meant[0], new: meant[1] }), isRespelled: true };
  }
  if (!replacement.all && plain.indexOf(old) !== plain.lastIndexOf(old)) throw ambiguous(plain, old);

  let position = 0;
  let crlf = text.indexOf("\r\n");
  /** The next stretch of the original, given its length with plain line ends. */
  function take(length: number): string {
    const start = position;
    position += length;
    for (; crlf !== -1 && crlf < position; crlf = text.indexOf("\r\n", crlf + 2)) position++;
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

/** Each replacement works on the result of those before it. */
export function replaceEach(text: string, replacements: Replacement[], leeway: Leeway): Replaced {
  let result: Replaced = { text, count: 0 };
  for (const [index, replacement] of replacements.entries()) {
    try {
      const next = replaceText(result.text, replacement, leeway);
      result = { ...result, ...next, count: result.count + next.count };
    } catch (error) {
      if (replacements.length === 1 || !(error instanceof Failure)) throw error;
      const which = `Change ${index + 1} of ${replacements.length} failed, so none was made`;
      throw new Failure(error.code, `${which}: ${error.message}`, { hint: error.hint });
    }
  }
  return result;
}

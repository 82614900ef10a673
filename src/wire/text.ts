import { closest, distance } from "fastest-levenshtein";

/** The candidate that `word` is probably a misspelling of. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(word.toLowerCase(), lowered);
  const isNear = distance(word.toLowerCase(), best) <= Math.max(1, Math.ceil(best.length / 3));
  return isNear ? candidates[lowered.indexOf(best)] : undefined;
}

export function didYouMean(word: string, candidates: readonly string[]): string | undefined {
  const match = nearest(word, candidates);
  return match && `did you mean "${match}"?`;
}

/** The first `length` characters at most, and never half of one. */
export const headOf = (text: string, length: number): string =>
  text.slice(0, length).replace(/[\ud800-\udbff]$/, "");

/** At most `length` characters, ending in an ellipsis if cut. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${headOf(text, length - 1)}…`;
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

/** Shows control and direction characters instead of letting them drive a terminal or disguise a command. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
      const code = character.charCodeAt(0);
      return code < 0x20 ? String.fromCharCode(0x2400 + code) : "\ufffd";
    });
}

/** Writes out the characters that cannot be seen, such as `\u{200b}`. */
export function spellInvisible(line: string): string {
  const spell = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return line.replace(/[\p{Cf}\p{Default_Ignorable_Code_Point}\u0080-\u009f]|[^\P{Z} ]/gu, spell);
}

/** Keeps text on its own line, so that none of it can pass for a line of `ab`'s. */
export const showLineFeeds = (text: string): string => text.replaceAll("\n", "␊");

/** One word for a POSIX shell, quoted only if it has to be. */
export const shellWord = (text: string): string =>
  /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** A rough count that needs no tokenizer. It goes by UTF-8 bytes, as Chinese takes more tokens a character. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}

export const dollars = (amount: number): string => `$${Number(amount.toPrecision(4))}`;

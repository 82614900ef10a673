// The text that a line must hold for a pattern to match it.
import { type AST, parseRegExpLiteral } from "@eslint-community/regexpp";

/** A match holds every text of at least one of these lists, in some case. The texts are ASCII. */
export type Literals = string[][];

/** A shorter text rules out too little. */
const MIN_LENGTH = 3;
export const MAX_LITERAL_LENGTH = 64;
const MAX_CHOICES = 32;

const ANYTHING: Literals = [[]];

function plainCharacter(node: AST.Element, flags: string): string | undefined {
  if (node.type !== "Character" || node.value > 127) return undefined;
  const char = String.fromCharCode(node.value);
  // With the `u` flag, k and s also match the sign for kelvin and the long s.
  return flags.includes("i") && flags.includes("u") && /[ks]/i.test(char) ? undefined : char;
}

function ofElement(node: AST.Element | AST.Pattern, flags: string): Literals {
  if (node.type === "Quantifier") return node.min > 0 ? ofElement(node.element, flags) : ANYTHING;
  if (node.type !== "Pattern" && node.type !== "CapturingGroup" && node.type !== "Group") return ANYTHING;
  if (node.type === "Group" && node.modifiers) return ANYTHING;
  const choices = node.alternatives.flatMap(({ elements }) => ofSequence(elements, flags));
  return choices.every((texts) => texts.length > 0) ? choices : ANYTHING;
}

function ofSequence(elements: AST.Element[], flags: string): Literals {
  // No line holds a line break, so one can stand for whatever is not plain text.
  const runs = elements.map((node) => plainCharacter(node, flags) ?? "\n").join("");
  const texts = runs.split("\n").filter((text) => text.length >= MIN_LENGTH);
  let choices = [texts.map((text) => text.slice(0, MAX_LITERAL_LENGTH))];
  for (const inner of elements.map((node) => ofElement(node, flags))) {
    if (choices.length * inner.length > MAX_CHOICES) continue;
    choices = choices.flatMap((known) => inner.map((more) => [...known, ...more]));
  }
  return choices;
}

/** For a match of any of the patterns. Undefined if one can do without any text. */
export function literalsOf(patterns: RegExp[]): Literals | undefined {
  try {
    const choices = patterns.flatMap((regex) => ofElement(parseRegExpLiteral(regex).pattern, regex.flags));
    return choices.every((texts) => texts.length > 0) ? choices : undefined;
  } catch {
    // JavaScript takes it and the parser does not.
    return undefined;
  }
}

/** Whether a sketch can tell of them, which takes four characters of a word in a row. */
export const hasWords = (literals: Literals): boolean =>
  literals.every((texts) => texts.some((text) => /\w{4}/.test(text)));

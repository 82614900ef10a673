// Turns a JavaScript pattern into one over bytes, in ripgrep's syntax, that matches at least the same lines.
// What ripgrep lacks or reads otherwise is loosened, since JavaScript has the last word on every line.
import { type AST, parseRegExpLiteral } from "@eslint-community/regexpp";

/** A character that is not ASCII, half of one, or bytes that are not UTF-8. */
const NOT_ASCII = "[\\x80-\\xff]{1,4}";
/** A larger count makes a large automaton, and rules out few more files. */
const MAX_COUNT = 16;

const ASCII = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code)).filter(
  (char) => char !== "\n",
);

const bytesOf = (text: string): string => Buffer.from(text).toString("hex").replace(/../g, "\\x$&");

/** Asks JavaScript itself which ASCII characters an atom matches. */
function asciiOf(source: string, flags: string): string {
  const atom = new RegExp(source, flags);
  return bytesOf(ASCII.filter((char) => atom.test(char)).join(""));
}

function isAscii(node: AST.Node): boolean {
  if (node.type === "Character") return node.value < 128;
  if (node.type === "CharacterClassRange") return isAscii(node.max);
  if (node.type === "CharacterClass") return !node.negate && node.elements.every(isAscii);
  return node.raw === "\\d" || node.raw === "\\w";
}

function anyOf(source: string, flags: string, isOnlyAscii = false): string {
  const ascii = asciiOf(source, flags);
  if (!ascii) return NOT_ASCII;
  return isOnlyAscii ? `[${ascii}]` : `(?:[${ascii}]|${NOT_ASCII})`;
}

function character(code: number, flags: string): string {
  const char = String.fromCodePoint(code);
  const [lower, upper] = [char.toLowerCase(), char.toUpperCase()];
  // No line holds a line break, so anything will do in its place.
  if (char === "\n" || char === "\ufffd" || !char.isWellFormed()) return NOT_ASCII;
  if (!flags.includes("i") || (lower === char && upper === char)) return bytesOf(char);
  // With the `u` flag, k also matches the sign for kelvin.
  return code < 128 && !flags.includes("u") ? `[${bytesOf(lower + upper)}]` : anyOf(char, flags);
}

function loosen(node: AST.Element | AST.Pattern, flags: string): string {
  switch (node.type) {
    case "Assertion":
      return "";
    case "Character":
      return character(node.value, flags);
    case "CharacterClass":
    case "CharacterSet":
      return anyOf(node.raw, flags, isAscii(node) && !(flags.includes("i") && flags.includes("u")));
    case "Quantifier": {
      const max = node.max > MAX_COUNT ? "" : node.max;
      return `(?:${loosen(node.element, flags)}){${Math.min(node.min, MAX_COUNT)},${max}}`;
    }
    case "Pattern":
    case "Group":
    case "CapturingGroup": {
      if (node.type === "Group" && node.modifiers) return ".*";
      const branches = node.alternatives.map(({ elements }) =>
        elements.map((part) => loosen(part, flags)).join(""),
      );
      return `(?:${branches.join("|")})`;
    }
    default:
      return ".*";
  }
}

export function loosePattern(regex: RegExp): string {
  try {
    return loosen(parseRegExpLiteral(regex).pattern, regex.flags);
  } catch {
    // JavaScript takes it and the parser does not, so no line is ruled out.
    return ".*";
  }
}

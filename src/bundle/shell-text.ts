// Puts a user's text into a line of bash so that it stays text, wherever the author has placed it.
import { forEachChild, parse, type SyntaxNode } from "unbash";
import { Failure } from "../wire/failure.ts";
import { clip, shellWord } from "../wire/text.ts";

/** What the user typed: as `text` where the line quotes it, and as `words` where it does not. */
export interface Argument {
  text: string;
  words: string[];
}

/** Wildcards keep their meaning, as in `/lint src/*.ts`. */
const PLAIN = /^[\w@%+=:,./*?~-]+$/;

/** Bash evaluates these as arithmetic, which runs the command in `a[$(x)]` however it is quoted. */
const COMPARES_NUMBERS = /^-(eq|ne|lt|le|gt|ge|v)$/;

/** Each of these has rules of its own for quotes. */
const UNQUOTABLE = /^(\w+Expansion|ExtendedGlob|HereDocDelimiter)$/;

/** These take one word. After `x=`, a second would be run as a command. */
const TAKES_ONE_WORD = /^(Assignment|Redirect|HereString|Case|TestUnary|TestBinary)$/;

interface Step {
  node: SyntaxNode;
  text: string;
}

/** For each node of the line, the way from it up to the top. */
function waysUp(line: string): Step[][] {
  const ways: Step[][] = [];
  function visit(node: SyntaxNode, outerSource: string, above: Step[]): void {
    const source = (node.type === "Script" && node.source) || outerSource;
    const way = [{ node, text: source.slice(node.pos, node.end) }, ...above];
    ways.push(way);
    forEachChild(node, (child) => visit(child, source, way));
  }
  visit(parse(line), line, []);
  return ways;
}

const isArithmetic = ({ node }: Step): boolean =>
  node.type.startsWith("Arithmetic") ||
  (node.type === "Assignment" && node.index !== undefined) ||
  (node.type === "ParameterExpansion" && (node.index !== undefined || node.operation?.type === "Slice")) ||
  ((node.type === "TestBinary" || node.type === "TestUnary") && COMPARES_NUMBERS.test(node.operator));

const escaped = (text: string, specials: RegExp): string => text.replace(specials, "\\$&");

/** `way` ends with the innermost word or here-document. Undefined if no quoting is safe there. */
function quoted({ text, words }: Argument, way: Step[]): string | undefined {
  if (way.some(isArithmetic)) return /^-?\d+$/.test(text) ? text : undefined;
  if (way.some(({ node }) => UNQUOTABLE.test(node.type))) return PLAIN.test(text) ? text : undefined;
  for (const { node } of way) {
    if (node.type === "SingleQuoted") return text.replaceAll("'", "'\\''");
    if (node.type === "AnsiCQuoted") return escaped(text, /[\\']/g);
    if (node.type === "DoubleQuoted" || node.type === "LocaleString") return escaped(text, /[\\$`"]/g);
    if (node.type === "HereDoc") return node.delimiter?.quoted ? text : escaped(text, /[\\$`]/g);
  }
  const isOneWord = TAKES_ONE_WORD.test(
    way.find(({ node }) => node.type !== "Word" && node.type !== "Literal")?.node.type ?? "",
  );
  return (isOneWord ? [words.join(" ")] : words)
    .map((word) => (PLAIN.test(word) ? word : shellWord(word)))
    .join(" ");
}

/** Backticks take away one layer of backslashes, and a here-document ends at its delimiter even within quotes. */
function throughLayers(inner: string, way: Step[]): string {
  return way.reduce((text, { node }, index) => {
    if (node.type === "CommandExpansion" && node.text.startsWith("`")) {
      return escaped(text, way[index + 1]?.node.type === "DoubleQuoted" ? /[\\$`"]/g : /[\\$`]/g);
    }
    if (node.type !== "HereDoc") return text;
    const isEnd = (line: string): boolean => line.replace(/^\t+/, "") === node.delimiter?.value;
    return text.replace(/[^\n]+/g, (line) => (isEnd(line) ? ` ${line}` : line));
  }, inner);
}

/** What stands in for `mark`. In a comment, that is nothing. */
function replacement(argument: Argument, mark: string, ways: Step[][]): string | undefined {
  const way = ways.findLast(([step]) => step?.text.includes(mark)) ?? [];
  if (!way[0] || !("text" in way[0].node || "value" in way[0].node)) return "";
  const inner = quoted(
    argument,
    way.slice(
      0,
      way.findIndex(({ node }) => node.type === "Script" || node.type === "CompoundList"),
    ),
  );
  return inner === undefined ? undefined : throughLayers(inner, way);
}

/** What a line runs and redirects, which no text may change. */
const shapeOf = (ways: Step[][]): string =>
  ways.flatMap(([step]) => step?.node.type.match(/^(Command|Redirect|HereDoc|Script)$/)?.[0] ?? []).join();

/** Replaces each mark in `line` with its argument. A mark is a plain word. */
export function withArguments(line: string, marked: Map<string, Argument>): string {
  const ways = waysUp(line);
  const marks = new RegExp([...marked.keys()].join("|"), "g");
  function refuse(): never {
    const shown = clip(line.replace(marks, "…"), 200);
    throw new Failure("COMMAND_FAILED", `The input cannot be put into \`${shown}\` as text.`, {
      hint: "Give a plain word there, or a whole number where the line calculates.",
    });
  }
  const filled = line.replace(marks, (mark) => {
    const argument = marked.get(mark);
    return (argument && replacement(argument, mark, ways)) ?? refuse();
  });
  return shapeOf(waysUp(filled)) === shapeOf(ways) ? filled : refuse();
}

// A remark plugin. It keeps Markdown from changing what a text says, above all its numbers.
import type { List, Nodes, Root, RootContent, Text } from "mdast";

/** What stands around a mark that is arithmetic, a range or a wildcard, as in `2*3*4`, `2**8 or 2**9` and `src/*.ts`. */
const OPERATORS: Record<string, RegExp | undefined> = {
  emphasis: /^(?:[\w)](?=\*[\w(])|\/(?=\*[/.]))(\*)/,
  strong: /^(?:[\w)](?=\*\*[\d(])|\/(?=\*\*\/))(\*\*)/,
  delete: /^\d(~~)\d/,
};

const startOf = (node: Nodes): number => node.position?.start.offset ?? 0;

/** The mark around a node that was not meant as formatting. */
function literalMark(node: RootContent, source: string): string | undefined {
  const start = startOf(node);
  // Python's names, such as `__init__`.
  if (node.type === "strong" && /^__\w+__$/.test(source.slice(start, node.position?.end.offset))) return "__";
  return OPERATORS[node.type]?.exec(source.substring(start - 1, start + 3))?.[1];
}

/** A path or a pattern, as opposed to a word with Markdown's escapes: `C:\*`, `\\host\share` or `\d+\.\d+`. */
const LITERAL_WORD = /\b[A-Za-z]:\\|(?<!\\)\\[\p{L}\p{N}]|^\W?\\\\\w+\\/u;

/** Markdown drops a backslash before punctuation. In such a word it is put back. */
function withBackslashes(node: Text, source: string, isInTable: boolean): string {
  const whole = source.slice(startOf(node), node.position?.end.offset);
  // A cell can hold a bar in no other way, so that backslash is always Markdown's.
  const written = isInTable ? whole.replaceAll("\\|", "|") : whole;
  let [done, rest] = ["", node.value];
  for (const word of written.includes("\\") ? written.split(/\s+/) : []) {
    const shown = word.replace(/\\([!-/:-@[-`{-~])/g, "$1");
    const at = rest.indexOf(shown);
    if (shown === word || at < 0) continue;
    // An author who doubled the backslashes has escaped them already.
    const isLiteral = LITERAL_WORD.test(word) && !/:\\\\/.test(word);
    done += rest.slice(0, at) + (isLiteral ? word : shown);
    rest = rest.slice(at + shown.length);
  }
  return done + rest;
}

function restore(node: RootContent, source: string, isInTable: boolean): RootContent[] {
  if (node.type === "html" && /^<br\s*\/?>$/i.test(node.value)) return [{ type: "break" }];
  if (node.type === "text") return [{ ...node, value: withBackslashes(node, source, isInTable) }];
  const mark = literalMark(node, source);
  if (!mark || !("children" in node)) return [node];
  return [{ type: "text", value: mark }, ...node.children, { type: "text", value: mark }];
}

/** A browser would count on from the first. That is meant only where every item has the same number. */
function keepNumbers(list: List, source: string): void {
  const items = list.children;
  const numbers = items.map((item) => Number.parseInt(source.slice(startOf(item), startOf(item) + 10), 10));
  const isCounted = new Set(numbers).size === 1;
  const highest = Math.max(...numbers) + (isCounted ? items.length - 1 : 0);
  // Numbers hang in the margin, where a long one would lose its first digits.
  list.data = { hProperties: { style: `--digits: ${`${highest}`.length}` } };
  if (isCounted) return;
  for (const [place, item] of items.entries()) item.data = { hProperties: { value: `${numbers[place]}` } };
}

function walk(node: Nodes, source: string, isInTable = false): void {
  if (!("children" in node)) return;
  for (const child of node.children) walk(child, source, isInTable || node.type === "table");
  if (node.type === "list" && node.ordered) keepNumbers(node, source);
  node.children = node.children.flatMap((child) => restore(child, source, isInTable)) as typeof node.children;
}

export const asWritten = () => (tree: Root, file: { value: unknown }) => walk(tree, String(file.value));

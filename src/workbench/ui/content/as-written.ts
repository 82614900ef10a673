// A remark plugin. It keeps Markdown from changing what a text says, above all its numbers.
import type { List, Nodes, Root, RootContent } from "mdast";

/** What stands on both sides of a mark that is arithmetic or a range, as in `2*3*4`, `a*b*c` and `2**8 or 2**9`. */
const OPERATORS: Record<string, RegExp | undefined> = {
  emphasis: /^[\w)](\*)[\w(]/,
  strong: /^[\w)](\*\*)[\d(]/,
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

function restore(node: RootContent, source: string): RootContent[] {
  if (node.type === "html" && /^<br\s*\/?>$/i.test(node.value)) return [{ type: "break" }];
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

function walk(node: Nodes, source: string): void {
  if (!("children" in node)) return;
  for (const child of node.children) walk(child, source);
  if (node.type === "list" && node.ordered) keepNumbers(node, source);
  node.children = node.children.flatMap((child) => restore(child, source)) as typeof node.children;
}

export const asWritten = () => (tree: Root, file: { value: unknown }) => walk(tree, String(file.value));

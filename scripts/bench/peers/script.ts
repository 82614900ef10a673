// What the model does in the long coding turn. Rules that know nothing of a tree take it from the tree's own files.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";

const ROUNDS = 20;
const FILE_BYTES = 10_000;

/** The line that starts a function in Go or C, with a name that is long enough to be rare. */
const DEFINITION = /^(?:func (?:\(.*?\) )?|static [\w *]+[ *])(\w{8,})\(.*$/gm;

/** Ways to look for a function, given its name and another's. */
const RARE: ((name: string, other: string) => string)[] = [
  (name) => name,
  (name) => `\\b${name}\\(`,
  (name) => `(?i)${name.toLowerCase()}`,
  (name, other) => `${name}|${other}`,
  (name) => `^(func|static) .*${name}`,
];

/** Every fourth round. The first four have thousands of matches in a large tree, and the last, an address and port, has no word to go by. */
const OTHERS = ["return", "(?i)error", "if .*[=!]=", "\\bconst\\b", "([0-9]+\\.){3}[0-9]+:[0-9]{4}"];

export type Kind = "rare search" | "other search" | "read" | "edit" | "command";

export type Action = { kind: Kind; expected: RegExp } & (
  | { pattern: string }
  | { read: string }
  | { edit: string; line: string; replacement: string }
  | { command: string }
);

const MARK = " // reviewed";

const literal = (text: string): RegExp => new RegExp(RegExp.escape(text));

/** The files nearest to 10 KB that define a function. */
async function targetsIn(
  root: string,
): Promise<{ path: string; line: string; name: string; size: number }[]> {
  const paths = (await $`git ls-files -z '*.go' '*.c'`.cwd(root).text()).split("\0").filter(Boolean);
  return paths
    .map((path) => ({ path, size: statSync(join(root, path)).size }))
    .sort((a, b) => Math.abs(a.size - FILE_BYTES) - Math.abs(b.size - FILE_BYTES))
    .values()
    .flatMap(({ path, size }) => {
      const text = readFileSync(join(root, path), "utf8");
      const [line = "", name = ""] = text.matchAll(DEFINITION).toArray().at(-1) ?? [];
      return line && text.split(line).length === 2 ? [{ path, line, name, size }] : [];
    })
    .take(ROUNDS)
    .toArray();
}

/** One read, and then rounds of a search, a read, an edit and a command. No pattern comes twice. */
export async function scriptFor(root: string): Promise<Action[]> {
  const targets = await targetsIn(root);

  const rounds = targets.flatMap(({ path, line, name, size }, round): Action[] => {
    const other = round % 4 === 3 ? OTHERS[Math.floor(round / 4)] : undefined;
    const pattern = other ?? RARE[round % RARE.length]?.(name, targets.at(round - 1)?.name ?? name) ?? name;
    return [
      { kind: other ? "other search" : "rare search", pattern, expected: /^\S+:\d+:/m },
      { kind: "read", read: path, expected: literal(line) },
      { kind: "edit", edit: path, line, replacement: line + MARK, expected: /./ },
      // The new size shows that the edit was made. With `env`, `ab` must look for changes to record, as after a build.
      { kind: "command", command: `env wc -c ${path}`, expected: literal(`${size + MARK.length} ${path}`) },
    ];
  });
  return [{ kind: "read", read: ".gitignore", expected: /./ }, ...rounds];
}

// The files that a search looks at.

import { join, relative, sep } from "node:path";
import type { Ignore } from "ignore";
import { DEV_STATE, isWithin } from "../../../../bundle/files.ts";
import { type Ignores, isIgnored } from "../../../../bundle/read/ignores.ts";
import { isEnvFile } from "../../../../sandbox/layout.ts";
import type { Layout } from "../../../../sandbox/types.ts";
import { compileIgnores, readIgnores } from "./ignore-files.ts";
import { type Entry, list } from "./listings.ts";

const SKIPPED = new Set([".git", "node_modules", DEV_STATE]);

/** Rules are slow to compile, and remember their verdicts, so they are kept by their text. */
const compiled = new Map<string, Ignore>();
const MAX_COMPILED = 1000;

function compile(text: string): Ignore {
  if (compiled.size > MAX_COMPILED) compiled.clear();
  return compiled.getOrInsertComputed(text, compileIgnores);
}

/** The rules from above `start`. A folder that is asked for by name is searched even if they ignore it. */
function inheritedIgnores(root: string, start: string): Ignores[] {
  if (!isWithin(root, start)) return [];
  let ignores = readIgnores(root, ".git/info/exclude");
  let folder = root;
  for (const name of relative(root, start).split(sep).filter(Boolean)) {
    ignores = [...readIgnores(folder), ...ignores];
    folder = join(folder, name);
    if (isIgnored(ignores, `${folder}/`)) ignores = [];
  }
  return ignores;
}

/** Files that follow each other in one folder. Ignore rules are slow, so they are applied last, by `pathsOf`. */
export interface Run {
  folder: string;
  files: Entry[];
  /** All that the folder holds. */
  entries: Entry[];
  /** Set if so few of its files are left that ripgrep, which reads whole folders, would be slower. */
  isSparse?: boolean;
  /** Whether the file with this name and path is kept from every search. */
  isLeftOut(name: string, path: string): boolean;
}

export const pathIn = (folder: string, name: string): string =>
  (folder.endsWith(sep) ? folder : folder + sep) + name;

export function* pathsOf(
  runs: Iterable<Run>,
  isWanted = (_folder: string, _name: string) => true,
): Generator<string> {
  for (const { folder, files, isLeftOut } of runs) {
    for (const { name } of files) {
      const path = pathIn(folder, name);
      if (isWanted(folder, name) && !isLeftOut(name, path)) yield path;
    }
  }
}

/** Goes in order, and follows no symlink. `wanted` is given a path relative to `start`. */
export function walkRuns(
  layout: Layout,
  start: string,
  wanted: (path: string) => boolean,
  maxDepth: number,
): Iterable<Run> {
  const hidden = new Set(layout.hidden);

  function* visit(folder: string, prefix: string, inherited: Ignores[], depth: number): Generator<Run> {
    const entries = list(folder);
    const hasRules = entries.some(({ name }) => name.length === 10 && name.toLowerCase() === ".gitignore");
    const ignores = hasRules ? [...readIgnores(folder, ".gitignore", compile), ...inherited] : inherited;
    const isLeftOut = (name: string, path: string): boolean =>
      hidden.has(path) || isEnvFile(name) || isIgnored(ignores, path);
    let files: Entry[] = [];
    for (const entry of entries) {
      const { name } = entry;
      if (SKIPPED.has(name)) continue;
      if (!entry.isFolder) {
        if (wanted(prefix + name)) files.push(entry);
        continue;
      }
      const path = pathIn(folder, name);
      if (depth >= maxDepth || hidden.has(path) || isIgnored(ignores, `${path}/`)) continue;
      if (files.length > 0) yield { folder, files, entries, isLeftOut };
      files = [];
      yield* visit(path, prefix + name + sep, ignores, depth + 1);
    }
    if (files.length > 0) yield { folder, files, entries, isLeftOut };
  }
  return visit(start, "", inheritedIgnores(layout.root, start), 1);
}

/** The same files, as absolute paths. */
export const walk = (...request: Parameters<typeof walkRuns>): Generator<string> =>
  pathsOf(walkRuns(...request));

// The files that a search looks at.

import { type Dirent, readdirSync } from "node:fs";
import { join, relative, sep } from "node:path";
import ignore from "ignore";
import { DEV_STATE, isWithin } from "../../../../bundle/files.ts";
import { type Ignores, isIgnored } from "../../../../bundle/read/ignores.ts";
import { isEnvFile } from "../../../../sandbox/layout.ts";
import { inFolder, inspect, readSmallFile } from "../../../../sandbox/paths.ts";
import type { Layout } from "../../../../sandbox/types.ts";

const SKIPPED = new Set([".git", "node_modules", DEV_STATE]);

export function readIgnores(folder: string, name = ".gitignore"): Ignores[] {
  const path = join(folder, name);
  // Git, too, goes on without a file that it cannot read.
  const bytes = inspect(path) && readSmallFile(path, Number.POSITIVE_INFINITY);
  if (!bytes) return [];
  const text = new TextDecoder().decode(bytes);
  return [{ prefix: folder + sep, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }];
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

function list(folder: string): Dirent[] {
  try {
    const entries = inFolder(folder, (held) => readdirSync(held, { withFileTypes: true }));
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch {
    // It is unreadable or has just gone, and the rest can still be searched.
    return [];
  }
}

/** Files that follow each other in one folder. Ignore rules are slow, so they are applied last, by `pathsOf`. */
export interface Run {
  folder: string;
  names: string[];
  /** Whether the file with this name and path is kept from every search. */
  isLeftOut(name: string, path: string): boolean;
}

const within = (folder: string, name: string): string =>
  (folder.endsWith(sep) ? folder : folder + sep) + name;

export function* pathsOf(runs: Iterable<Run>): Generator<string> {
  for (const { folder, names, isLeftOut } of runs) {
    for (const name of names) {
      const path = within(folder, name);
      if (!isLeftOut(name, path)) yield path;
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
    const ignores = hasRules ? [...readIgnores(folder), ...inherited] : inherited;
    const isLeftOut = (name: string, path: string): boolean =>
      hidden.has(path) || isEnvFile(name) || isIgnored(ignores, path);
    let names: string[] = [];
    for (const entry of entries) {
      const { name } = entry;
      if (SKIPPED.has(name)) continue;
      if (!entry.isDirectory()) {
        if (wanted(prefix + name)) names.push(name);
        continue;
      }
      const path = within(folder, name);
      if (depth >= maxDepth || hidden.has(path) || isIgnored(ignores, `${path}/`)) continue;
      if (names.length > 0) yield { folder, names, isLeftOut };
      names = [];
      yield* visit(path, prefix + name + sep, ignores, depth + 1);
    }
    if (names.length > 0) yield { folder, names, isLeftOut };
  }
  return visit(start, "", inheritedIgnores(layout.root, start), 1);
}

/** The same files, as absolute paths. */
export const walk = (...request: Parameters<typeof walkRuns>): Generator<string> =>
  pathsOf(walkRuns(...request));

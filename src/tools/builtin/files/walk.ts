// The files that a search looks at.

import { type Dirent, readdirSync } from "node:fs";
import { join, relative, sep } from "node:path";
import ignore from "ignore";
import { DEV_STATE, isWithin } from "../../../bundle/files.ts";
import { type Ignores, isIgnored } from "../../../bundle/read/ignores.ts";
import { isEnvFile } from "../../../sandbox/layout.ts";
import { inFolder, inspect, readSmallFile } from "../../../sandbox/paths.ts";
import type { Layout } from "../../../sandbox/types.ts";

const SKIPPED = new Set([".git", "node_modules", DEV_STATE]);

function readIgnores(folder: string, name = ".gitignore"): Ignores[] {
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

/** Gives absolute paths in order, and follows no symlink. `wanted` is given a path relative to `start`. */
export function walk(
  layout: Layout,
  start: string,
  wanted: (path: string) => boolean,
  maxDepth: number,
): Iterable<string> {
  const hidden = new Set(layout.hidden);
  const prefixLength = join(start, sep).length;

  function* visit(folder: string, inherited: Ignores[], depth: number): Generator<string> {
    const ignores = [...readIgnores(folder), ...inherited];
    for (const entry of list(folder)) {
      const path = join(folder, entry.name);
      if (SKIPPED.has(entry.name) || hidden.has(path)) continue;
      if (entry.isDirectory()) {
        if (depth < maxDepth && !isIgnored(ignores, `${path}/`)) yield* visit(path, ignores, depth + 1);
      } else if (wanted(path.slice(prefixLength)) && !isEnvFile(entry.name) && !isIgnored(ignores, path)) {
        yield path;
      }
    }
  }
  return visit(start, inheritedIgnores(layout.root, start), 1);
}

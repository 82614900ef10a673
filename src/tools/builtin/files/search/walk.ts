// The files that a search looks at.

import { join, relative, sep } from "node:path";
import type { Ignore } from "ignore";
import { isWithin } from "../../../../bundle/files.ts";
import { type Ignores, isIgnored } from "../../../../bundle/read/ignores.ts";
import { isEnvFile } from "../../../../sandbox/layout.ts";
import type { Layout } from "../../../../sandbox/types.ts";
import { compileIgnores, readIgnores } from "./ignore-files.ts";
import { type Entry, list } from "./listings.ts";

/** So that a huge folder can be shared among threads, and left early. */
const MAX_RUN_FILES = 256;
/** Batches grow, so that a common pattern has its results early, and a rare one needs few batches. */
const GROWTH = 4;
const MAX_BATCH_FILES = 8192;
/** Of a batch's folders' paths. It is well within every system's limit on a command line. */
const MAX_BATCH_LENGTH = 96 * 1024;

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
  /** Set if so few of its files are left that ripgrep, which reads whole folders, would be slower. */
  isSparse?: boolean;
  /** Whether the file with this name and path is kept from every search. */
  isLeftOut(name: string, path: string): boolean;
}

export const pathIn = (folder: string, name: string): string =>
  (folder.endsWith(sep) ? folder : folder + sep) + name;

export function* pathsOf(runs: Iterable<Run>): Generator<string> {
  for (const { folder, files, isLeftOut } of runs) {
    for (const { name } of files) {
      const path = pathIn(folder, name);
      if (!isLeftOut(name, path)) yield path;
    }
  }
}

export function* batchesOf(runs: Iterable<Run>, firstFiles: number): Generator<Run[]> {
  let batch: Run[] = [];
  let [files, length, limit] = [0, 0, firstFiles];
  for (const run of runs) {
    batch.push(run);
    files += run.files.length;
    length += run.folder.length;
    if (files < limit && length < MAX_BATCH_LENGTH) continue;
    yield batch;
    batch = [];
    [files, length, limit] = [0, 0, Math.min(limit * GROWTH, MAX_BATCH_FILES)];
  }
  if (batch.length > 0) yield batch;
}

/** Goes in order, and follows no symlink. `wanted` is matched with paths relative to `start`. */
export function walkRuns(
  layout: Layout,
  start: string,
  maxDepth = Number.POSITIVE_INFINITY,
  wanted?: Bun.Glob,
): Iterable<Run> {
  const hidden = new Set(layout.hidden);

  function* visit(folder: string, prefix: string, inherited: Ignores[], depth: number): Generator<Run> {
    const { entries = [], hasIgnoreFile } = list(folder) ?? {};
    const ignores = hasIgnoreFile ? [...readIgnores(folder, ".gitignore", compile), ...inherited] : inherited;
    const isLeftOut = (name: string, path: string): boolean =>
      hidden.has(path) || isEnvFile(name) || isIgnored(ignores, path);
    let files: Entry[] = [];
    for (const entry of entries) {
      const { name } = entry;
      if (!entry.isFolder && (!wanted || wanted.match(prefix + name))) files.push(entry);
      if (files.length === MAX_RUN_FILES || (entry.isFolder && files.length > 0)) {
        yield { folder, files, isLeftOut };
        files = [];
      }
      if (!entry.isFolder) continue;
      const path = pathIn(folder, name);
      if (depth >= maxDepth || hidden.has(path) || isIgnored(ignores, `${path}/`)) continue;
      yield* visit(path, prefix + name + sep, ignores, depth + 1);
    }
    if (files.length > 0) yield { folder, files, isLeftOut };
  }
  return visit(start, "", inheritedIgnores(layout.root, start), 1);
}

/** The same files, as absolute paths. */
export const walk = (...request: Parameters<typeof walkRuns>): Generator<string> =>
  pathsOf(walkRuns(...request));

// Finds what has changed without a checkpoint, so that an undo can say that it stays: inside ignored folders, in the
// background, or in a call during which `ab` was killed. It goes by time stamps, so it costs nothing until an undo.
import type { Stats } from "node:fs";
import { dirname, relative } from "node:path";
import { inspect } from "../../../sandbox/paths.ts";
import type { Layout } from "../../../sandbox/types.ts";
import { namesIn } from "../../../sessions/checkpoints/plan.ts";
import { Scope } from "../../../sessions/checkpoints/scope.ts";
import type { Environment } from "../../../system/environment.ts";
import { nextTask } from "../../../system/waiting.ts";
import type { Checkpoint } from "../../../wire/checkpoints.ts";

/** The search gives way after this many entries, so that it can be stopped. */
const SLICE = 2000;
/** A folder may be stamped a clock tick later than the file that came into it. */
const STAMP_SLACK_MS = 20;

export interface Unrecorded {
  path: string;
  reason: "unrecorded" | "removedFrom" | "insideIgnored";
}

interface Search {
  layout: Layout;
  env: Environment;
  /** Unix milliseconds. */
  since: number;
  /** Those since then. */
  checkpoints: Checkpoint[];
  signal?: AbortSignal;
}

export async function findUnrecorded({
  layout,
  env,
  since,
  checkpoints,
  signal,
}: Search): Promise<Unrecorded[]> {
  const changes = checkpoints.flatMap(({ folder, changes }) => (folder === layout.root ? changes : []));
  const recorded = new Set(changes.map(({ path }) => path));
  const removedFrom = new Set(changes.flatMap(({ path, after }) => (after ? [] : dirname(path))));
  const found: Unrecorded[] = [];
  let looks = 0;

  async function entriesOf(prefix: string): Promise<[string, Stats][]> {
    const names = namesIn(prefix) ?? [];
    looks += names.length;
    if (looks > SLICE) {
      looks = 0;
      await nextTask();
      signal?.throwIfAborted();
    }
    return names.flatMap((name) => {
      const stats = inspect(prefix + name);
      return stats ? [[name, stats]] : [];
    });
  }

  async function hasChanged(path: string, stats: Stats): Promise<boolean> {
    if (stats.ctimeMs >= since) return true;
    for (const [name, inner] of stats.isDirectory() ? await entriesOf(`${path}/`) : []) {
      if (await hasChanged(`${path}/${name}`, inner)) return true;
    }
    return false;
  }

  async function search(scope: Scope): Promise<void> {
    const folder = relative(layout.root, scope.prefix) || ".";
    let newest = since;
    for (const [name, stats] of await entriesOf(scope.prefix)) {
      const isFolder = stats.isDirectory();
      if (!isFolder && stats.ctimeMs < since) continue;
      const path = relative(layout.root, scope.prefix + name);
      const cameAt = (isFolder && !recorded.has(path) && stats.birthtimeMs) || stats.ctimeMs;
      if (cameAt >= since) newest = Math.max(newest, cameAt + STAMP_SLACK_MS);
      const skip = scope.skipOf(name, isFolder);
      if (isFolder && !skip) await search(scope.enter(name));
      else if (skip === "hidden" || recorded.has(path)) continue;
      else if (!isFolder) found.push({ path, reason: "unrecorded" });
      else if (await hasChanged(scope.prefix + name, stats))
        found.push({ path: `${path}/`, reason: "insideIgnored" });
    }
    // If a folder changed after its newest entry came, something has left it.
    const hasLost = (inspect(scope.prefix)?.mtimeMs ?? 0) > newest;
    if (hasLost && !removedFrom.has(folder) && !recorded.has(folder))
      found.push({ path: `${folder}/`, reason: "removedFrom" });
  }

  await search(Scope.ofRoot(layout, env));
  return found.sort((a, b) => (a.path < b.path ? -1 : 1));
}

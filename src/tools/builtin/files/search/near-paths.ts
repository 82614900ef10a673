// The paths that a call may have meant. They are only named, since rules and approvals judged the path as given.
import { basename, dirname, extname } from "node:path";
import { distance } from "fastest-levenshtein";
import { inspect } from "../../../../sandbox/paths.ts";
import type { Layout } from "../../../../sandbox/types.ts";
import { locate, showPath } from "../place.ts";
import { walk } from "./walk.ts";

/** A hint must not cost more than the call. */
const MAX_FILES = 5000;
const MAX_HINTS = 3;

/** Without what a reader cannot see or a keyboard does not give, such as a decomposed accent or a narrow space. */
const fold = (path: string): string => path.normalize("NFKC").toLowerCase().replaceAll("\\", "/").trim();

const stem = (path: string): string => basename(path, extname(path));

function filesIn(layout: Layout, folder: string): string[] {
  return walk(layout, folder)
    .take(MAX_FILES)
    .map((path) => showPath(layout.root, path))
    .toArray();
}

/** Lower is nearer. Undefined if the two are not alike. */
function gap(wanted: string, path: string): number | undefined {
  const edits = distance(wanted, path);
  if (edits <= (basename(wanted).length > 2 ? 2 : 1) && edits < basename(wanted).length) return edits;
  if (basename(wanted) === basename(path)) return 2 + edits / 4096;
  return dirname(wanted) === dirname(path) && stem(wanted) === stem(path) ? 3 : undefined;
}

/** The files and folders most like a real path that does not exist. */
export function nearPaths(layout: Layout, missing: string): string[] {
  let folder = dirname(missing);
  while (!inspect(folder)?.isDirectory() && folder !== dirname(folder)) folder = dirname(folder);
  const isReadable = !["outside", "hidden"].includes(locate(layout, folder).zone);
  const starts = new Set([...(isReadable ? [folder] : []), layout.root]);
  const paths = new Set([...starts].flatMap((start) => filesIn(layout, start)));
  // A set also visits what is added to it on the way.
  for (const path of paths) if (dirname(path) !== ".") paths.add(dirname(path));

  const wanted = fold(showPath(layout.root, missing));
  const near = [...paths]
    .map((path) => ({ path, gap: gap(wanted, fold(path)) ?? Number.POSITIVE_INFINITY }))
    .filter(({ gap }) => Number.isFinite(gap))
    .sort((a, b) => a.gap - b.gap);
  return near
    .filter(({ gap }) => gap === near[0]?.gap)
    .slice(0, MAX_HINTS)
    .map(({ path }) => path);
}

/** What a glob that matches nothing would match in any case and at any depth. */
export function nearFiles(layout: Layout, start: string, pattern: string): string[] {
  const glob = new Bun.Glob(`**/${fold(pattern)}`);
  return filesIn(layout, start)
    .filter((path) => glob.match(fold(path)))
    .slice(0, MAX_HINTS);
}

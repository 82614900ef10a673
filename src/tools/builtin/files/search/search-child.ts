// Runs searches, one at a time. They have a process of their own, since a pattern can take for ever.
import { closeSync } from "node:fs";
import { basename } from "node:path";
import { inspect } from "../../../../sandbox/paths.ts";
import type { Layout } from "../../../../sandbox/types.ts";
import { describeError } from "../../../../wire/failure.ts";
import { notText, openFile } from "../files.ts";
import { isText, peek } from "../lines.ts";
import { keptFromReading, locate, showPath } from "../place.ts";
import { type Grep, grep, MAX_FILES, NOTHING, otherEncoding, type Progress, tooMany } from "./grep.ts";
import { isDecodable } from "./matches.ts";
import { nearFiles, nearPaths } from "./near-paths.ts";
import { hasWords, literalsOf } from "./sieve/literals.ts";
import { withRipgrep, withRipgrepIfRare } from "./sift.ts";
import { libc } from "./stamps.ts";
import { pathsOf, type Run, walkRuns } from "./walk.ts";

export interface Search {
  layout: Layout;
  /** The real path of a folder, or for grep of a file. */
  start: string;
  /** Set if nothing is at `start`, to ask what was meant. */
  isMissing?: boolean;
  /** A glob, relative to `start`. */
  files?: string;
  /** Without this, the files are listed. */
  grep?: Grep;
  /** The policy's deny and ask rules. A file that they keep from `read` is not searched either. */
  stops: string[];
  /** Where ripgrep is kept. */
  cache: string;
}

function findRuns({ layout, start, files = "**" }: Search): Iterable<Run> {
  const glob = new Bun.Glob(files);
  const maxDepth = files.includes("**") ? Number.POSITIVE_INFINITY : files.split("/").length;
  return walkRuns(layout, start, maxDepth, files === "**/*" ? undefined : glob);
}

const findFiles = (search: Search): Generator<string> => pathsOf(findRuns(search));

function nearGlob({ layout, start, files = "**" }: Search): string[] {
  const near = nearFiles(layout, start, files);
  return near.length > 0 ? [`[In another case or folder, the glob would match ${near.join(", ")}]`] : [];
}

function listFiles(search: Search): string[] {
  const found = findFiles(search)
    .take(MAX_FILES + 1)
    .map((path) => showPath(search.layout.root, path))
    .toArray();
  if (found.length > MAX_FILES) found[MAX_FILES] = tooMany(MAX_FILES);
  return found.length > 0 ? found : [NOTHING, ...nearGlob(search)];
}

/** Among many files, one that is not text is passed over. One that was asked for by name gets a word. */
function checkNamedFile({ layout, start }: Search): string[] {
  const place = locate(layout, start);
  const { fd } = openFile(place);
  const head = peek(fd);
  closeSync(fd);
  if (!isText(head)) throw notText(place);
  return isDecodable(start) ? [] : [otherEncoding(place.shown)];
}

/** The sieve, and then ripgrep, rule out files before JavaScript matches their lines. */
async function* candidates(search: Search, progress: Progress): AsyncGenerator<string> {
  const { layout, cache, files = "*" } = search;
  const literals = literalsOf(progress.patterns());
  const sifting = { root: layout.root, cache, names: basename(files), ...progress };
  const runs =
    libc && literals && hasWords(literals)
      ? withRipgrepIfRare((await import("./sieve/sieve.ts")).sieve(findRuns(search), literals), sifting)
      : withRipgrep(findRuns(search), sifting);
  for await (const run of runs) yield* pathsOf([run]);
}

async function findLines(search: Search, request: Grep): Promise<string[]> {
  const { layout, start } = search;
  const scope = {
    show: (path: string): string => showPath(layout.root, path),
    isKept: keptFromReading(layout.root, search.stops),
  };
  if (inspect(start)?.isDirectory()) {
    const lines = await grep(request, { ...scope, paths: (progress) => candidates(search, progress) });
    return lines[0] === NOTHING && findFiles(search).next().done ? [NOTHING, ...nearGlob(search)] : lines;
  }
  if (scope.isKept(start)) return [NOTHING];
  const remarks = checkNamedFile(search);
  const lines = await grep(request, { ...scope, paths: () => [start] });
  return [...lines, ...remarks.filter((remark) => !lines.includes(remark))];
}

async function answer(search: Search): Promise<string[]> {
  if (search.isMissing) {
    const near = nearPaths(search.layout, search.start);
    return near.length > 0 ? [`Did you mean ${near.join(" or ")}?`] : [];
  }
  return search.grep ? findLines(search, search.grep) : listFiles(search);
}

export type Reply = { text: string } | { problem: string };

async function replyTo(search: Search): Promise<Reply> {
  try {
    return { text: (await answer(search)).join("\n") };
  } catch (error) {
    return { problem: describeError(error) };
  }
}

/** Answers each `Search` that the parent sends. */
export function serveSearches(): Promise<void> {
  process.on("message", async (search: Search) => {
    process.send?.(await replyTo(search));
    // The collector counts the sieve's unused room as heap, and so would never think a full collection worthwhile.
    setImmediate(Bun.gc, true);
  });
  return new Promise((resolve) => process.on("disconnect", resolve));
}

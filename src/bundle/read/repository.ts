// What the git repository around a bundle keeps out of it.
import { readFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import ignore from "ignore";
import { ancestors, BUNDLE_FILES, statOf } from "../files.ts";
import { type Ignores, isIgnored } from "./ignores.ts";

export interface Repository {
  /** The nearest first. */
  ignores: Ignores[];
  /** The files that git tracks although a rule lists them, and their folders, with a final slash. */
  tracked: Set<string>;
}

/** Without git, or if it distrusts the repository, there are none. */
function trackedIn(root: string): Set<string> {
  const list = ["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore"];
  const git = Bun.which("git");
  // The monitor is a program that the repository's settings name.
  const output = git && Bun.spawnSync([git, "-c", "core.fsmonitor=false", ...list], { cwd: root }).stdout;
  const files = (output ?? "").toString().split("\0").filter(Boolean);
  const foldersOf = (file: string): string[] =>
    [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index + 1));
  return new Set([...files, ...files.flatMap(foldersOf)]);
}

/** Undefined if its rules list all of `root`, which is then no part of the repository. */
export function repositoryAround(root: string): Repository | undefined {
  const folders = ancestors(root);
  const top = folders.findIndex((folder) => statOf(join(folder, ".git")));
  const ignores = folders.slice(1, top + 1).flatMap((folder) => {
    const path = join(folder, ".gitignore");
    if (!statOf(path)?.isFile()) return [];
    const above = `${relative(folder, root).replaceAll(sep, "/")}/`;
    return { prefix: "", above, rules: ignore().add(readFileSync(path, "utf8")) };
  });
  const listsAll = [BUNDLE_FILES.MANIFEST_TOML, BUNDLE_FILES.AGENTS_MD].every((file) =>
    isIgnored(ignores, file),
  );
  return ignores.length === 0 || listsAll ? undefined : { ignores, tracked: trackedIn(root) };
}
